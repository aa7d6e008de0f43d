apiVersion: v1
kind: ConfigMap
metadata:
  name: syncguard
  namespace: argocd
data:
  syncguard.yaml: |
    mode: audit
    # No repository, parameter or annotation can loosen what is set here.
    rules:
      immutable-selector: error
    argocd:
      enforce:
        applications: []
        projects: []
      live:
        kubeconfig: /etc/syncguard-live/kubeconfig
