# Written by syncguard, which replaces this folder. It is plain kustomize and builds without syncguard.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../shop
transformers:
  - patches.yaml
