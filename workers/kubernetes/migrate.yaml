# The other pods exit, and are restarted, until this has run. Running it again changes nothing.
apiVersion: batch/v1
kind: Job
metadata:
  name: grillo-migrate
spec:
  # A Job cannot be changed, so a finished one makes way for the next `kubectl apply`.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      containers:
        - name: grillo
          image: grillo-tasks
          command: [grillo, migrate]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 256Mi}
