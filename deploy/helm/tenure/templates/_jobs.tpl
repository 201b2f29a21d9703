{{/* What the containers of all Jobs share. */}}
{{- define "tenure.jobContainer" -}}
{{ include "tenure.container" . }}
resources: {{- toYaml .Values.jobs.resources | nindent 2 }}
{{- end }}

{{/* The template of a Job's pod, up to its container's command. Takes (list $ component). */}}
{{- define "tenure.jobPod" -}}
{{- $root := first . -}}
metadata:
  labels: {{- include "tenure.podLabels" (append . $root.Values.jobs.podLabels) | nindent 4 }}
  {{- with $root.Values.jobs.podAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  restartPolicy: Never
  {{- include "tenure.pod" $root | nindent 2 }}
  containers:
    - name: {{ last . }}
      {{- include "tenure.jobContainer" $root | nindent 6 }}
{{- end }}

{{/* The rest of a container that runs `tenure found` on the pods of a shard. Takes (list $ suffix). */}}
{{- define "tenure.founder" -}}
{{- $root := first . -}}
args: [found, "--timeout={{ int $root.Values.founding.timeoutSeconds }}s", {{ include "tenure.peerAddrs" . | quote }}]
env:
  - name: TENURE_YES
    valueFrom:
      configMapKeyRef: {name: {{ include "tenure.name" $root }}-founding, key: permitted{{ last . }}, optional: true}
  {{- include "tenure.peerEnv" $root | nindent 2 }}
volumeMounts: {{- include "tenure.secretMount" (empty $root.Values.peerTLS.secretName | ternary "auth" "peer-tls") | nindent 2 }}
{{- end }}

{{/* The rest of a container that is a client of the cluster, up to any further variables. Takes (list $ address args). */}}
{{- define "tenure.client" -}}
{{- $root := first . -}}
{{- $tls := $root.Values.tls -}}
args: {{ last . | toJson }}
env:
  - {name: TENURE_ADDR, value: "redis{{ if $tls.secretName }}s{{ end }}://{{ index . 1 }}"}
  - {name: TENURE_PASSWORD_FILE, value: /etc/tenure/auth/{{ $root.Values.auth.passwordKey }}}
  - {name: TENURE_TIMEOUT, value: 1m}
  {{- if $tls.secretName }}
  - {name: TENURE_CACERT, value: /etc/tenure/tls/ca.crt}
  {{- end }}
  {{- if eq $tls.clientCertificates "required" }}
  {{- include "tenure.clientCertEnv" . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "tenure.clientMounts" -}}
{{ include "tenure.secretMount" "auth" }}
{{- if .Values.tls.secretName }}
{{ include "tenure.secretMount" "tls" }}
{{- end }}
{{- end }}

{{/* A client gets the private key only if it must show the certificate. */}}
{{- define "tenure.clientTLSVolume" -}}
{{- $keys := eq .Values.tls.clientCertificates "required" | ternary list (list "ca.crt") -}}
{{ include "tenure.secretVolume" (concat (list "tls" .Values.tls.secretName) $keys) }}
{{- end }}

{{/*
The rest of a container that runs `tenure shard`. Takes (list $ args...). It asks a pod, because the Service leads to a cluster
that has just been founded only after the next probe.
*/}}
{{- define "tenure.shardTool" -}}
{{- $root := first . -}}
{{ include "tenure.client" (list $root (include "tenure.shardAddr" (list $root "")) (prepend (rest .) "shard")) }}
  - {name: TENURE_PATIENCE, value: 10m}
volumeMounts: {{- include "tenure.clientMounts" $root | nindent 2 }}
{{- end }}

{{/* The template of a pod that is a client of the cluster, and has the backups' volume. Takes (list $ component args env). */}}
{{- define "tenure.backupPod" -}}
{{- $root := first . -}}
{{- $service := print (include "tenure.clientHost" $root) ":" $root.Values.service.port -}}
{{ include "tenure.jobPod" (slice . 0 2) }}
      {{- include "tenure.client" (list $root $service (index . 2)) | nindent 6 }}
        {{- range $name, $value := last . }}
        - {name: {{ $name }}, value: {{ quote $value }}}
        {{- end }}
      volumeMounts:
        - {name: backups, mountPath: /backups}
        {{- include "tenure.clientMounts" $root | nindent 8 }}
  volumes:
    - name: backups
      persistentVolumeClaim: {claimName: {{ include "tenure.backupClaim" $root | quote }}}
    {{- include "tenure.secretVolume" (list "auth" (include "tenure.secretName" $root) $root.Values.auth.passwordKey) | nindent 4 }}
    {{- if $root.Values.tls.secretName }}
    {{- include "tenure.clientTLSVolume" $root | nindent 4 }}
    {{- end }}
{{- end }}
