apiVersion: v1
kind: ServiceAccount
metadata:
  name: syncguard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-controller
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-controller }
subjects: [{ kind: ServiceAccount, name: syncguard }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: syncguard-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [syncguard]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard-lease
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: syncguard-lease }
subjects: [{ kind: ServiceAccount, name: syncguard }]
