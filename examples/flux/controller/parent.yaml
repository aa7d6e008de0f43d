apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 10m
  path: ./apps
  prune: true
  sourceRef: { kind: GitRepository, name: flux-system }
  # Opts in every Kustomization that this one applies, unless it has the label syncguard.dev/skip.
  # Giving one that label later undoes its edits: see "Leave" in docs/flux-controller.md first.
  patches:
    - target: { group: kustomize.toolkit.fluxcd.io, kind: Kustomization, labelSelector: '!syncguard.dev/skip' }
      patch: |
        # A child with another source fails the build, instead of being given the wrong files.
        - { op: test, path: /spec/sourceRef/kind, value: GitRepository }
        - { op: test, path: /spec/sourceRef/name, value: flux-system }
        - { op: add, path: /metadata/annotations/syncguard.dev~1source, value: GitRepository/flux-system/flux-system }
        - { op: replace, path: /spec/sourceRef, value: { kind: ExternalArtifact } }
        - { op: copy, from: /metadata/name, path: /spec/sourceRef/name }
