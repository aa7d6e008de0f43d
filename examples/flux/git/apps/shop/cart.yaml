apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  selector:
    matchLabels:
      control-plane: controller-manager
  template:
    metadata:
      labels:
        control-plane: controller-manager
    spec:
      containers:
        - name: manager
          image: registry.example.com/cart
          args: ['--region=${REGION}']
          ports:
            - containerPort: 9443
---
apiVersion: v1
kind: Service
metadata:
  name: cart-webhook
spec:
  selector:
    control-plane: controller-manager
  ports:
    - port: 443
      targetPort: 9443
