# The page, the API and /metrics.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-web
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: grillo
          image: grillo-tasks
          command: [grillo, web]
          resources:
            requests: {cpu: 50m, memory: 160Mi}
            limits: {memory: 1Gi}
          ports:
            - {name: http, containerPort: 8420}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 3
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: grillo-web
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8420, targetPort: http}
