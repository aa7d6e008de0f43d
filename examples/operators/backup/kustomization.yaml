apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: operators
namePrefix: backup-
resources:
  - ../scaffold
images:
  - name: controller
    newName: example.com/backup-operator
    newTag: v1.0.0
