# Two scaffolded operators in one namespace. Each webhook Service selects the pods of both.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - backup
  - cache
