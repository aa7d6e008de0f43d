# Warning: the class is another namespace's, and there is no policy.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  topology:
    classRef:
      name: standard
      namespace: platform
    version: v1.34.0
