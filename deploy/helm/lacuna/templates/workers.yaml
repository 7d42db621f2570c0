{{- /* A worker has no liveness probe: it exits by itself when it has lost the coordinator. */}}
{{- $probes := dict "readinessProbe" (dict "exec" (dict "command" (list "lacuna" "health" "--access" "/etc/lacuna/access.json"))) }}
{{ include "lacuna.deployment" (dict
  "root" . "name" "cpu-workers" "image" .Values.image "settings" .Values.cpuWorkers
  "args" (list "worker" "--device" "cpu") "probes" $probes) }}
{{- if gt (int .Values.gpuWorkers.replicas) 0 }}
---
{{ include "lacuna.deployment" (dict
  "root" . "name" "gpu-workers" "settings" .Values.gpuWorkers
  "image" (required "set gpuImage to one built from deploy/Dockerfile.cuda" .Values.gpuImage)
  "args" (list "worker" "--device" "cuda") "probes" $probes) }}
{{- end }}
