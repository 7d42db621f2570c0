# The images that you built from deploy/Dockerfile and deploy/Dockerfile.cuda.
image: ""
gpuImage: ""
imagePullSecrets: []

# An s3://, gs:// or az:// URL, or a folder under /data if storeClaim is set.
store: ""
# A ReadWriteMany claim to mount at /data.
storeClaim: ""
# A Secret whose keys become environment variables, such as AWS_ACCESS_KEY_ID.
credentialsSecret: ""
serviceAccountName: ""

# A Secret with the key access.json, from `lacuna access --address RELEASE-coordinator:PORT`.
accessSecret: lacuna-access
port: 7070
# The coordinator's probes use this port, which has no TLS and serves only the gRPC health check.
healthPort: 7071
# Whether the coordinator serves Prometheus metrics, on `port` and with its TLS and token.
metrics: false

# These three apply to every pod. Under coordinator, cpuWorkers or gpuWorkers they apply to that
# component, and take precedence.
# Environment variables: a map of names to values, or a list of EnvVars, which may use valueFrom.
env: null
podLabels: {}
runtimeClassName: ""

coordinator:
  resources:
    requests: { cpu: "1", memory: 2Gi }

cpuWorkers:
  replicas: 2
  resources:
    limits: { cpu: "4", memory: 8Gi }
  nodeSelector: {}
  tolerations: []

gpuWorkers:
  replicas: 0
  resources:
    limits: { cpu: "4", memory: 16Gi, nvidia.com/gpu: "1" }
  nodeSelector: {}
  tolerations:
    - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
