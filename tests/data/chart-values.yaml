# Every feature of the Helm chart at once.
image: {pullSecrets: [{name: registry}]}
models:
  volume: {persistentVolumeClaim: {claimName: models}}
  subPath: live
  pull: [u2net, "hf:Xenova/modnet"]
  pullEnv: [{name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token}}}]
options: {max-body: 64MiB, max-pixels: 100000000, provider-options: "cuda.use_tf32=0"}
env: [{name: CUDA_CACHE_DISABLE, value: "1"}]
gpu: {count: 2}
snapshotVolume: {emptyDir: {sizeLimit: 20Gi}}
drain: {delaySeconds: 15, timeoutSeconds: 60}
apiKeys: {secret: inferd-keys}
tls: {secret: inferd-tls}
service: {port: 443, annotations: {owner: vision}}
autoscaling: {enabled: true}
serviceMonitor:
  enabled: true
  labels: {release: prometheus}
  endpoint:
    authorization: {credentials: {name: inferd-keys, key: metrics}}
    tlsConfig: {serverName: inferd.example}
podAnnotations: {owner: vision}
podSpec:
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
