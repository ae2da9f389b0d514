# Create the Secret first (see secret.example.yaml), then: kubectl apply -k workers/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

images:
  - name: grillo-tasks
    newName: registry.example.com/grillo-tasks # Where you pushed it.
    newTag: 0.2.0

resources:
  - migrate.yaml
  - workers.yaml
  - beat.yaml
  - flower.yaml
  - web.yaml

# The ConfigMap's name ends in a hash of these, so a changed setting restarts the pods.
configMapGenerator:
  - name: grillo
    literals:
      - GRILLO_TIMEZONE=UTC # Set yours: it decides quiet hours, and where a diary day ends.
      - GRILLO_CORTEX=
      - GRILLO_CORTEX_URL=
      - GRILLO_CORTEX_TIMEOUT=300 # Raise the grace periods in workers.yaml with it.
      - GRILLO_LOG_FORMAT=json
      - GRILLO_WEB_PORT=8420
      - GRILLO_FLOWER_PORT=5555

labels:
  - pairs: {app.kubernetes.io/name: grillo}
    includeSelectors: true

patches:
  - path: patches/pod.yaml
    target: {kind: Deployment|Job}
  - path: patches/alive.yaml
    target: {kind: Deployment, name: grillo-(worker-.*|beat)}
