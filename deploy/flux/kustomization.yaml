# Flux's post-build hook. See docs/flux-controller.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources: [controller.yaml, rbac.yaml, role.yaml, network-policy.yaml]
images:
  - name: syncguard
    newName: registry.example.com/syncguard
    newTag: 0.1.0
configMapGenerator:
  - name: syncguard
    files: [syncguard.yaml]
    # The controller reads it again by itself, and a restart would lose its disk.
    options: { disableNameSuffixHash: true }
