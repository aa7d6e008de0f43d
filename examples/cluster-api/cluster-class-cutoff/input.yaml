# Warning: the grant no longer covers team-b's deployed Cluster.
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata:
  name: classes
  namespace: platform
spec:
  from:
    - { group: cluster.x-k8s.io, kind: Cluster, namespace: team-c }
  to:
    - { group: cluster.x-k8s.io, kind: ClusterClass }
