# Written by syncguard, which replaces this folder. It is plain kustomize and builds without syncguard.
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-1
target:
  kind: Service
  name: (prod-)?cart-webhook
patch: |
  - {op: add, path: "/spec/selector/app.kubernetes.io~1name", value: prod-cart}
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-2
target:
  kind: Service
  name: (prod-)?orders-webhook
patch: |
  - {op: add, path: "/spec/selector/app.kubernetes.io~1name", value: prod-orders}
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-3
target:
  kind: Deployment
  name: (prod-)?cart
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-cart
    labels:
      app.kubernetes.io/name: prod-cart
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-4
target:
  kind: Deployment
  name: (prod-)?cart
patch: |
  - {op: add, path: "/spec/selector/matchLabels/app.kubernetes.io~1name", value: prod-cart}
  - {op: add, path: "/spec/template/metadata/labels/app.kubernetes.io~1name", value: prod-cart}
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-5
target:
  kind: Deployment
  name: (prod-)?orders
patch: |
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: prod-orders
    labels:
      app.kubernetes.io/name: prod-orders
---
apiVersion: builtin
kind: PatchTransformer
metadata:
  name: syncguard-6
target:
  kind: Deployment
  name: (prod-)?orders
patch: |
  - {op: add, path: "/spec/selector/matchLabels/app.kubernetes.io~1name", value: prod-orders}
  - {op: add, path: "/spec/template/metadata/labels/app.kubernetes.io~1name", value: prod-orders}
