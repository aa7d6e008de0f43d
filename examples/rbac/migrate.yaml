# What syncguard migrate --apply needs beside syncguard-neighbors. Bind it in the workloads' namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: syncguard-migrate
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, create, patch, update, delete]
  # To name the new workload as an owner, where OwnerReferencesPermissionEnforcement is on.
  - apiGroups: [apps]
    resources: [deployments/finalizers, statefulsets/finalizers, daemonsets/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [replicasets, controllerrevisions]
    verbs: [get, list, patch, delete]
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, patch, delete]
  - apiGroups: ['']
    resources: [services, persistentvolumeclaims]
    verbs: [get, list, patch]
---
# Only where the OwnerReferencesPermissionEnforcement admission plugin is on, as in OpenShift, and a StatefulSet owns
# its claims. That plugin lets only those change an object's owner who may delete it. syncguard deletes no claim.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: syncguard-migrate-claims
rules:
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [delete]
