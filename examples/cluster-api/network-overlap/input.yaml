# Refused: the machines are inside the pod range.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [172.20.0.0/16]
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: OpenStackCluster
    name: edge
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata:
  name: edge
  namespace: team-b
spec:
  managedSubnets:
    - cidr: 172.20.8.0/24
