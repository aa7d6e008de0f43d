apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: operators
namePrefix: cache-
resources:
  - ../scaffold
images:
  - name: controller
    newName: example.com/cache-operator
    newTag: v1.0.0
