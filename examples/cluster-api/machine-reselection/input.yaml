# Warning: the new label installs an add-on.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: edge
  namespace: team-b
  labels:
    cni: cilium
spec:
  paused: false
