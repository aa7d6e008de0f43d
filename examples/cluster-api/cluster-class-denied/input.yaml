# Refused: the policy allows only team-a.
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
