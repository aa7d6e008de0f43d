apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: shop
  namespace: flux-system
spec:
  interval: 1m
  url: oci://registry.example.com/team/shop-manifests
  ref:
    tag: prod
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
    kind: OCIRepository
    name: shop
  path: ./apps/shop
  targetNamespace: shop
  images:
    - name: registry.example.com/cart
      newTag: 1.4.0
    - name: registry.example.com/orders
      newTag: 2.1.0
  postBuild:
    substitute:
      REGION: eu-west
