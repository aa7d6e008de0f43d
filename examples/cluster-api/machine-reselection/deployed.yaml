apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
spec:
  paused: false
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: cilium
  namespace: team-b
spec:
  clusterSelector:
    matchLabels: { cni: cilium }
