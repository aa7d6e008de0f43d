apiVersion: apps/v1
kind: Deployment
metadata:
  name: syncguard
spec:
  replicas: 1
  # A new pod is not ready until it holds the lease.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: syncguard }
  template:
    metadata:
      labels: { app.kubernetes.io/name: syncguard }
      annotations: { prometheus.io/scrape: 'true', prometheus.io/port: '8080' }
    spec:
      serviceAccountName: syncguard
      securityContext:
        runAsNonRoot: true
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: controller
          image: syncguard
          args:
            - controller
            - --storage=/tmp/syncguard
            - --config=/etc/syncguard/syncguard.yaml
            - --listen=0.0.0.0:9090
            - --status-listen=0.0.0.0:8080
            - --url=http://syncguard.$(POD_NAMESPACE).svc
          env:
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
          ports:
            - { name: artifacts, containerPort: 9090 }
            - { name: http-prom, containerPort: 8080 }
          livenessProbe:
            httpGet: { path: /healthz, port: http-prom }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http-prom }
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: '2', memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/syncguard, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: syncguard }
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: syncguard
spec:
  selector: { app.kubernetes.io/name: syncguard }
  ports:
    - { name: http, port: 80, targetPort: artifacts }
