# Warning: each selects the other's Machines.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: small
  namespace: team-b
spec:
  clusterName: edge
  selector:
    matchLabels: { pool: workers }
  template:
    metadata:
      labels: { pool: workers }
    spec:
      clusterName: edge
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: large
  namespace: team-b
spec:
  clusterName: edge
  selector:
    matchLabels: { pool: workers }
  template:
    metadata:
      labels: { pool: workers }
    spec:
      clusterName: edge
