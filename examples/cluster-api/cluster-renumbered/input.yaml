# Warning: the deployed Cluster has another pod range.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [172.20.0.0/16]
