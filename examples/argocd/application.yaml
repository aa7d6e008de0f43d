apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: operators
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/apps.git
    targetRevision: main
    path: operators
    plugin:
      name: syncguard
  destination:
    server: https://kubernetes.default.svc
    namespace: operators
  syncPolicy:
    syncOptions: [CreateNamespace=true]
