# For the cluster that Argo CD runs in. It lets the sidecar find an Application's destination and project.
# For Applications in other namespaces, grant the first rule there too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: syncguard-sidecar
  namespace: argocd
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [get]
  # It says which global projects add to a project.
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [argocd-cm]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: syncguard-sidecar
  namespace: argocd
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: syncguard-sidecar }
subjects: [{ kind: ServiceAccount, name: syncguard-sidecar, namespace: kube-system }]
