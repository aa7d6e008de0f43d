# Refused: v1beta2 has classRef, not class.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  topology:
    class: standard
    version: v1.34.0
