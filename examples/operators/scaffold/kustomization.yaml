# What an operator generator makes. Nothing in it says which operator it is.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manager.yaml
  - webhook.yaml
