apiVersion: syncguard.dev/v1
kind: Syncguard
metadata:
  name: syncguard
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: syncguard
spec:
  # Once it is deployed, use "baseline: syncguard.lock" instead.
  firstInstall: true
