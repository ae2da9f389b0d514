# The probes of the workers and beats. A worker shows no life while Redis is away, so liveness sits out a short outage.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: workers-and-beats
spec:
  template:
    spec:
      containers:
        - name: grillo
          startupProbe:
            exec: {command: [alive, "30"]}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 60
          readinessProbe:
            exec: {command: [alive, "30"]}
            timeoutSeconds: 5
          livenessProbe:
            exec: {command: [alive, "180"]}
            periodSeconds: 30
            timeoutSeconds: 5
