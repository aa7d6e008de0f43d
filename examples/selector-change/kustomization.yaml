# A label that leaks into selectors, which cannot change once they are deployed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../operators/backup
labels:
  - pairs:
      team: storage
    includeSelectors: true
