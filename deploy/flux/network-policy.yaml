# An artifact is a whole repository, and is served without a password, as Flux's own are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: syncguard
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: syncguard }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: {} }]
      ports: [{ port: artifacts }]
    - from: [{ namespaceSelector: {} }]
      ports: [{ port: http-prom }]
