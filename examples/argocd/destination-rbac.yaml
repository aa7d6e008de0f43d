# For each cluster that Argo CD deploys to, its own included. Apply ../rbac/reader.yaml too.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: syncguard-sidecar
  namespace: kube-system
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: syncguard-sidecar
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: syncguard-sidecar
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-sidecar-neighbors
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-neighbors }
subjects: [{ kind: ServiceAccount, name: syncguard-sidecar, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-sidecar-namespaced
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-namespaced }
subjects: [{ kind: ServiceAccount, name: syncguard-sidecar, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-sidecar-cluster
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-cluster }
subjects: [{ kind: ServiceAccount, name: syncguard-sidecar, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncguard-sidecar-cluster-api
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: syncguard-cluster-api }
subjects: [{ kind: ServiceAccount, name: syncguard-sidecar, namespace: kube-system }]
