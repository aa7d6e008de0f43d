# Lets a CI account run syncguard --live for an application in the namespace "operators".
apiVersion: v1
kind: ServiceAccount
metadata:
  name: syncguard
  namespace: operators
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard-neighbors
  namespace: operators
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-neighbors }
subjects: [{ kind: ServiceAccount, name: syncguard, namespace: operators }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard-namespaced
  namespace: operators
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-namespaced }
subjects: [{ kind: ServiceAccount, name: syncguard, namespace: operators }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-cluster-operators
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-cluster }
subjects: [{ kind: ServiceAccount, name: syncguard, namespace: operators }]
