{{- define "lacuna.labels" -}}
app.kubernetes.io/name: lacuna
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{/* Takes a list of `env` values, each a map of names to values or a list of EnvVars. Returns
a JSON list of EnvVars in which a name appears once, with its last value. */}}
{{- define "lacuna.env" -}}
{{- $names := list }}
{{- $variables := dict }}
{{- range $env := . }}
{{- range $key, $value := $env }}
{{- $variable := ternary (dict "name" $key "value" (toString $value)) $value (kindIs "map" $env) }}
{{- $names = append $names $variable.name }}
{{- $_ := set $variables $variable.name $variable }}
{{- end }}
{{- end }}
{{- $result := list }}
{{- range uniq $names }}
{{- $result = append $result (get $variables .) }}
{{- end }}
{{- toJson $result }}
{{- end }}

{{/* Takes root, name, image, settings, args, and probes as a map from each probe's name to its fields. */}}
{{- define "lacuna.deployment" -}}
{{- $values := .root.Values -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .root.Release.Name }}-{{ .name }}
  labels: {{- include "lacuna.labels" . | nindent 4 }}
spec:
  replicas: {{ .settings.replicas }}
  # Two versions never work together, and a new worker may need the old one's GPU.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "lacuna.labels" . | nindent 6 }}
  template:
    metadata:
      {{- /* The selector's labels take precedence, since the Deployment and the Service depend on them. */}}
      labels:
        {{- range $key, $value := merge (include "lacuna.labels" . | fromYaml) (.settings.podLabels | default dict) ($values.podLabels | default dict) }}
        {{ quote $key }}: {{ quote $value }}
        {{- end }}
    spec:
      {{- with .settings.runtimeClassName | default $values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      serviceAccountName: {{ $values.serviceAccountName | quote }}
      imagePullSecrets: {{ toJson $values.imagePullSecrets }}
      nodeSelector: {{ toJson (.settings.nodeSelector | default dict) }}
      tolerations: {{ toJson (.settings.tolerations | default list) }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: lacuna
          image: {{ .image | quote }}
          command: [lacuna]
          args: {{ toJson (concat .args (list "--access" "/etc/lacuna/access.json")) }}
          {{- $defaults := dict "LACUNA_ACCESS" "/etc/lacuna/access.json" "LACUNA_CACHE" "/tmp/lacuna" "HF_HOME" "/tmp/huggingface" }}
          env: {{ include "lacuna.env" (list $defaults ($values.env | default list) (.settings.env | default list)) }}
          {{- with $values.credentialsSecret }}
          envFrom: [{ secretRef: { name: {{ quote . }} } }]
          {{- end }}
          {{- range $name, $probe := .probes }}
          {{ $name }}: {{ toJson (merge (dict) $probe (dict "periodSeconds" 15 "timeoutSeconds" 10 "failureThreshold" 6)) }}
          {{- end }}
          resources: {{ toJson .settings.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: access, mountPath: /etc/lacuna, readOnly: true }
            - { name: scratch, mountPath: /tmp }
            {{- if $values.storeClaim }}
            - { name: store, mountPath: /data }
            {{- end }}
      volumes:
        - { name: access, secret: { secretName: {{ quote $values.accessSecret }}, defaultMode: 288 } } # 0440
        - { name: scratch, emptyDir: {} }
        {{- with $values.storeClaim }}
        - { name: store, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
{{- end }}
