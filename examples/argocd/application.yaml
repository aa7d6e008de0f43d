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
      parameters:
        # One folder that goes to several clusters has a lock for each.
        - name: lock
          string: locks/production.lock
  destination:
    server: https://kubernetes.default.svc
    namespace: operators
  syncPolicy:
    syncOptions: [CreateNamespace=true]
