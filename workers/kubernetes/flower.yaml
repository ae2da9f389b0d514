# Flower's user is `grillo`, and its password is GRILLO_API_TOKEN. It does not start without one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-flower
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: flower}
  template:
    metadata:
      labels: {app.kubernetes.io/component: flower}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: grillo
          image: grillo-tasks
          command: [celery, --quiet, flower, --conf=/opt/flower_options.py]
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 1Gi}
          ports:
            - {name: http, containerPort: 5555}
          startupProbe:
            httpGet: {path: /healthcheck, port: http}
            periodSeconds: 3
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthcheck, port: http}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthcheck, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: grillo-flower
spec:
  selector: {app.kubernetes.io/component: flower}
  ports:
    - {name: http, port: 5555, targetPort: http}
