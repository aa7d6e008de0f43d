# Warning: the deployed Cluster has another class.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  topology:
    classRef:
      name: large
      namespace: team-b
    version: v1.34.0
