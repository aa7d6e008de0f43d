apiVersion: v1
name: syncguard
version: 0.1.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: syncguard
      args: [helm]
