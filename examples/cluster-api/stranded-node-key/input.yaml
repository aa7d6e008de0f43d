# Warning: top-level labels never reach Machines or Nodes.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: workers
  namespace: team-b
  labels:
    node-role.kubernetes.io/worker: ''
spec:
  clusterName: edge
  template:
    spec:
      clusterName: edge
