apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 1m
  url: https://git.example.com/team/shop.git
  ref:
    branch: main
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 10m
  prune: true
  sourceRef:
    kind: GitRepository
    name: shop
  path: ./apps/shop-guarded
  targetNamespace: shop
  images:
    - name: registry.example.com/cart
      newTag: 1.4.0
    - name: registry.example.com/orders
      newTag: 2.1.0
  postBuild:
    substitute:
      REGION: eu-west
  namePrefix: prod-
