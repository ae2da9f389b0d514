# A Deployment for each queue. patches/ adds the settings, the security context and the probes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-worker-celery
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker-celery}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker-celery}
    spec:
      terminationGracePeriodSeconds: 90
      containers:
        - name: grillo
          image: grillo-tasks
          command:
            [celery, --quiet, worker, --queues=celery, --hostname=celery@%h, --without-mingle, --without-gossip]
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-worker-chat
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker-chat}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker-chat}
    spec:
      terminationGracePeriodSeconds: 330 # GRILLO_CORTEX_TIMEOUT, and time to store the answer.
      containers:
        - name: grillo
          image: grillo-tasks
          command:
            [celery, --quiet, worker, --queues=grillo.chat, --hostname=chat@%h, --without-mingle, --without-gossip]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-worker-memory
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker-memory}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker-memory}
    spec:
      terminationGracePeriodSeconds: 330 # GRILLO_CORTEX_TIMEOUT, and time to store the answer.
      containers:
        - name: grillo
          image: grillo-tasks
          command:
            [celery, --quiet, worker, --queues=grillo.memory, --hostname=memory@%h, --without-mingle, --without-gossip]
          resources:
            requests: {cpu: 100m, memory: 320Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grillo-worker-delivery
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker-delivery}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker-delivery}
    spec:
      terminationGracePeriodSeconds: 90 # A send that is cut short may never be known to have arrived.
      containers:
        - name: grillo
          image: grillo-tasks
          command:
            [celery, --quiet, worker, --queues=grillo.delivery, --hostname=delivery@%h, --without-mingle, --without-gossip]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
