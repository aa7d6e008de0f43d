apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata:
  name: classes
  namespace: platform
spec:
  from:
    - { group: cluster.x-k8s.io, kind: Cluster, namespace: team-b }
  to:
    - { group: cluster.x-k8s.io, kind: ClusterClass }
---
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
