apiVersion: v1
kind: ConfigMap
metadata:
  name: syncguard
  namespace: argocd
data:
  syncguard.yaml: |
    # No repository, parameter or annotation can loosen what is set here.
    rules:
      immutable-selector: error
    argocd:
      liveGate:
        image: registry.example.com/syncguard:0.1.0
