image:
  # Build it from the Dockerfile and push it to your own registry. None is published.
  repository: ""
  # The chart's appVersion, where empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Credentials are named here and never given: each secretName is a Secret that you create.
kafka:
  bootstrapServers: ""
  # Signs in to Amazon MSK with the IAM role that serviceAccount.annotations names.
  mskIamRegion: ""
  sasl:
    secretName: ""
    mechanism: SCRAM-SHA-512
    usernameKey: username
    passwordKey: password
  tls:
    enabled: false
    # For a private authority, and with certKey and keyKey for mutual TLS.
    secretName: ""
    caKey: ca.crt
    certKey: ""
    keyKey: ""
redis:
  secretName: ""
  key: url
database:
  secretName: ""
  key: url

# remand.yaml, less what the values above fill in. ${NAME} reads a variable from `env`.
config: {}
# Rule files and other files that `config` names, by file name. Edits apply without a restart.
files: {}
# ConfigMaps of your own, whose keys appear beside `files`.
filesFrom: []
# More variables for every container, such as a judge's key by secretKeyRef.
env: []

modelCache:
  # A claim that all pods can mount. Without one, each pod downloads its models as it starts.
  existingClaim: ""
  sizeLimit: 4Gi

# `enabled: auto` runs a worker once the store that it needs is named.
# Replicas beyond a topic's partition count stay idle.
workers:
  laya:
    enabled: true
    replicas: 2
    resources:
      requests: {cpu: "1", memory: 1Gi}
      limits: {cpu: "2", memory: 2Gi}
    autoscaling: {enabled: false, maxReplicas: 8, lagThreshold: 500}
  referee:
    enabled: true
    replicas: 2
    resources:
      requests: {cpu: "1", memory: 1536Mi}
      limits: {cpu: "2", memory: 3Gi}
    autoscaling: {enabled: false, maxReplicas: 8, lagThreshold: 200}
  corrector:
    enabled: auto
    replicas: 1
    resources: &light
      requests: {cpu: 100m, memory: 256Mi}
      limits: {cpu: "1", memory: 1Gi}
  cache:
    enabled: auto
    replicas: 1
    resources: *light
  monitor:
    enabled: true
    replicas: 1
    resources: *light
  audit:
    enabled: auto
    replicas: 1
    resources: *light
  learner:
    enabled: auto
    replicas: 1
    resources:
      requests: {cpu: 250m, memory: 1Gi}
      limits: {cpu: "1", memory: 3Gi}
  ingest:
    enabled: false
    replicas: 1
    resources: *light

# The gateway and the console. `auto` runs it once its token is named.
server:
  enabled: auto
  replicas: 1
  port: 8480
  serviceType: ClusterIP
  token:
    secretName: ""
    key: token
  resources:
    requests: {cpu: 500m, memory: 1536Mi}
    limits: {cpu: "2", memory: 3Gi}

topics:
  create: true
  resources: *light

# Laya on each arm64 node that matches nodeSelector.
edge:
  enabled: false
  # `offline` serves the node's own pods. It needs server.token and spoolHostPath.
  mode: group
  port: 19527
  # A folder that user 10001 can write. Pod Security allows a hostPath only at `privileged`.
  spoolHostPath: ""
  # The image's tag where it differs from image.tag.
  imageTag: ""
  # Merged over `config`, for these pods only.
  config: {}
  nodeSelector:
    kubernetes.io/arch: arm64
  tolerations: []
  # For the exported model and Rockchip's runtime library.
  volumes: []
  volumeMounts: []
  # Add your device plugin's resource to the limits to reach the NPU.
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {cpu: "4", memory: 1536Mi}

metricsPort: 9464
# A worker that is told to stop commits what has finished and leaves its group.
terminationGracePeriodSeconds: 60
# How long a new pod may take to download and load its models.
startupSeconds: 900

serviceAccount:
  annotations: {}
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
networkPolicy:
  enabled: false
  # Peers that may reach the metrics port, and the server. Empty: pods of this namespace.
  metricsFrom: []
  serverFrom: []
  # Rules for Kafka, the stores, judges and the model hub. Empty: egress is left open.
  egress: []
