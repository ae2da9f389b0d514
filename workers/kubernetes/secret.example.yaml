# The kustomization leaves this file out. Fill in a copy outside the repository, and apply that.
# As it stands it has no name, so that it cannot be applied over your real Secret.
apiVersion: v1
kind: Secret
metadata:
  name: "" # grillo
stringData:
  GRILLO_DATABASE_URL: "" # postgresql://USER:PASSWORD@HOST:5432/NAME
  GRILLO_REDIS_URL: "" # redis://:PASSWORD@HOST:6379/0
  GRILLO_API_TOKEN: "" # openssl rand -hex 32
  GRILLO_CORTEX_API_KEY: ""
  GRILLO_TELEGRAM_TOKEN: ""
  GRILLO_DISCORD_TOKEN: ""
