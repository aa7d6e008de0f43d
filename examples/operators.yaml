apiVersion: v1
kind: Service
metadata:
  name: backup-webhook-service
  namespace: operators
spec:
  ports:
  - port: 443
    targetPort: 9443
  selector:
    control-plane: controller-manager
---
apiVersion: v1
kind: Service
metadata:
  name: cache-webhook-service
  namespace: operators
spec:
  ports:
  - port: 443
    targetPort: 9443
  selector:
    control-plane: controller-manager
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backup-controller-manager
  namespace: operators
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
      - image: example.com/backup-operator:v1.0.0
        name: manager
        ports:
        - containerPort: 9443
          name: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache-controller-manager
  namespace: operators
spec:
  replicas: 1
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
      - image: example.com/cache-operator:v1.0.0
        name: manager
        ports:
        - containerPort: 9443
          name: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: backup-validation
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: backup-webhook-service
      namespace: operators
  name: validate.example.com
  rules:
  - apiGroups:
    - example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - '*'
  sideEffects: None
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: cache-validation
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: cache-webhook-service
      namespace: operators
  name: validate.example.com
  rules:
  - apiGroups:
    - example.com
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - '*'
  sideEffects: None
