# kubectl apply -f docker/kserve-runtime.yaml, once `image` names where you pushed it.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: inferd
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    # Triton's runtime has priority 1.
    - {name: onnx, version: "1", autoSelect: true, priority: 2}
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: inferd:0.1.0
      args: [serve, /mnt/models, --port=8080, --grpc-port=9000, --drain-delay=5, --drain-timeout=20]
      # inferd listens before it has loaded, so KServe's default probe, a TCP connect, is too eager.
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
        timeoutSeconds: 5
      securityContext:
        # The user that KServe's storage initializer downloads as.
        runAsUser: 1000
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {cpu: "1", memory: 2Gi}
      volumeMounts:
        - {name: snapshots, mountPath: /var/tmp}
  volumes:
    - {name: snapshots, emptyDir: {}}
