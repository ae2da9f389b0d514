# One beat holds a lock in Redis and emits the schedule. The other stands by, on another node where there is one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-beat
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: beat}
  template:
    metadata:
      labels: {app.kubernetes.io/component: beat}
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: beat}
      containers:
        - name: grillo
          image: grillo-tasks
          command: [celery, --quiet, beat]
          resources:
            requests: {cpu: 10m, memory: 160Mi}
            limits: {memory: 256Mi}
