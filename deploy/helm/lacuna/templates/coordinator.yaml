{{- $store := required "set store to a bucket's URL, or to a folder under /data with storeClaim" .Values.store }}
{{- if not (or (contains "://" $store) (and .Values.storeClaim (hasPrefix "/data" $store))) }}
{{- fail "a store that is a folder must be under /data, with storeClaim set, or it would be lost with its pod" }}
{{- end }}
{{- $args := list "coordinator" "--store" $store "--listen" (printf "0.0.0.0:%d" (int .Values.port)) }}
{{- /* The kubelet's gRPC probe has no TLS, so it gets a port that serves only the health check. */}}
{{- $args = concat $args (list "--health-listen" (printf "0.0.0.0:%d" (int .Values.healthPort))) }}
{{- if .Values.metrics }}
{{- $args = append $args "--metrics" }}
{{- end }}
{{- $health := dict "grpc" (dict "port" (int .Values.healthPort)) }}
{{- /* It reads every job's record before it listens, and may take ten minutes for that. */}}
{{- $startup := merge (dict "periodSeconds" 5 "failureThreshold" 120) $health }}
{{ include "lacuna.deployment" (dict
  "root" . "name" "coordinator"
  "image" (required "set image to one built from deploy/Dockerfile" .Values.image)
  "settings" (merge (dict "replicas" 1) .Values.coordinator)
  "args" $args
  "probes" (dict "startupProbe" $startup "livenessProbe" $health "readinessProbe" $health)) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-coordinator
  labels: {{- include "lacuna.labels" (dict "root" . "name" "coordinator") | nindent 4 }}
spec:
  selector: {{- include "lacuna.labels" (dict "root" . "name" "coordinator") | nindent 4 }}
  ports: [{ name: grpc, port: {{ int .Values.port }} }]
