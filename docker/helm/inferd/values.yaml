image:
  # No image is published: build one from docker/Dockerfile, and push it to your registry.
  repository: inferd
  # By default the chart's appVersion, with -cuda after it if gpu.count is set.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Not used while autoscaling is enabled.
replicas: 2
# With no GPU to spare for a further pod, swap these two.
rollingUpdate: {maxSurge: 1, maxUnavailable: 0}

# Give `volume`, `pull` or both.
models:
  # Any volume source, such as {persistentVolumeClaim: {claimName: models}}. By default an emptyDir.
  volume: {}
  subPath: ""
  # What an init container pulls into the volume, such as [u2net, "hf:Xenova/modnet"].
  pull: []
  # Its environment, as in a container's `env`: HF_TOKEN from a Secret, say.
  pullEnv: []

# Any of inferd's options, by name, such as {max-body: 64MiB}.
options:
  log-format: json
env: []

gpu:
  # For each pod. Above 0, a pod that cannot use its GPUs fails instead of serving on the CPU.
  count: 0
  resource: nvidia.com/gpu

# inferd sizes its thread pool and its memory cap by the limits.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {cpu: "2", memory: 4Gi}

# The volume for private copies of the loaded models' files. By default an emptyDir.
snapshotVolume: {}

# The pod's grace period is the sum of these, and 10 seconds.
drain:
  # How long a stopping pod goes on serving, while proxies learn that it is going.
  delaySeconds: 10
  timeoutSeconds: 30

probes:
  # How long a pod may take to start listening. Loading its models may take any time after that.
  startupSeconds: 600
  timeoutSeconds: 5

apiKeys:
  # A Secret whose entry `keys` has one key a line.
  secret: ""
tls:
  # A Secret of type kubernetes.io/tls.
  secret: ""

service:
  type: ClusterIP
  port: 8000
  annotations: {}

grpc:
  enabled: true
  # The Service's.
  port: 8001

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs a custom metrics API that has the metric: see docker/monitoring/prometheus-adapter.yaml.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  metric: inferd_queue_seconds
  # The mean wait for a run to aim at.
  queueMilliseconds: 50

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # Any fields of an endpoint, such as `authorization` with apiKeys, or `tlsConfig` with tls.
  endpoint:
    interval: 15s

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

podAnnotations: {}
# Any further fields of the pod: nodeSelector, tolerations, affinity, runtimeClassName...
podSpec: {}
