apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
