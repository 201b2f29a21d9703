{{/* What the specs of all pods share. */}}
{{- define "tenure.pod" -}}
automountServiceAccountToken: false
# A Service whose name begins with "tenure" would give variables that look like settings.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What all containers share. */}}
{{- define "tenure.container" -}}
{{- with .Values.image -}}
image: {{ empty .digest | ternary (print .repository ":" (.tag | default $.Chart.AppVersion)) (print .repository "@" .digest) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
A Secret as a volume, and its mount under /etc/tenure. There is no subPath, because the kubelet would not update the files.
The volume takes (list name secret keys...), and holds every key if none is given.
*/}}
{{- define "tenure.secretVolume" -}}
- name: {{ first . }}
  secret:
    secretName: {{ index . 1 | quote }}
    defaultMode: 288 # 0440
    {{- with rest (rest .) }}
    items:
      {{- range . }}
      - {key: {{ quote . }}, path: {{ quote . }}}
      {{- end }}
    {{- end }}
{{- end }}

{{- define "tenure.secretMount" -}}
- {name: {{ . }}, mountPath: /etc/tenure/{{ . }}, readOnly: true}
{{- end }}

{{/* How a node, or the founding Job, proves itself on the peer port. */}}
{{- define "tenure.peerEnv" -}}
{{- if .Values.peerTLS.secretName -}}
- {name: TENURE_PEER_CERT, value: /etc/tenure/peer-tls/tls.crt}
- {name: TENURE_PEER_KEY, value: /etc/tenure/peer-tls/tls.key}
- {name: TENURE_PEER_CA, value: /etc/tenure/peer-tls/ca.crt}
{{- else -}}
- {name: TENURE_CLUSTER_SECRET_FILE, value: /etc/tenure/auth/{{ .Values.auth.clusterSecretKey }}}
{{- end }}
{{- end }}

{{/* The certificate that the tools show on the client port. */}}
{{- define "tenure.clientCertEnv" -}}
- {name: TENURE_CERT, value: /etc/tenure/tls/tls.crt}
- {name: TENURE_KEY, value: /etc/tenure/tls/tls.key}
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
      {{- include "tenure.container" $root | nindent 6 }}
      resources: {{- toYaml $root.Values.jobs.resources | nindent 8 }}
{{- end }}

{{/* The template of a pod that is a client of the cluster, and has the backups' volume. Takes (list $ component args env). */}}
{{- define "tenure.backupPod" -}}
{{- $root := first . -}}
{{- $tls := $root.Values.tls -}}
{{- $showsCertificate := eq $tls.clientCertificates "required" -}}
{{ include "tenure.jobPod" (slice . 0 2) }}
      args: {{ index . 2 | toJson }}
      env:
        - {name: TENURE_ADDR, value: "redis{{ if $tls.secretName }}s{{ end }}://{{ include "tenure.clientHost" $root }}:{{ $root.Values.service.port }}"}
        - {name: TENURE_PASSWORD_FILE, value: /etc/tenure/auth/{{ $root.Values.auth.passwordKey }}}
        - {name: TENURE_TIMEOUT, value: 1m}
        {{- if $tls.secretName }}
        - {name: TENURE_CACERT, value: /etc/tenure/tls/ca.crt}
        {{- end }}
        {{- if $showsCertificate }}
        {{- include "tenure.clientCertEnv" . | nindent 8 }}
        {{- end }}
        {{- range $name, $value := last . }}
        - {name: {{ $name }}, value: {{ quote $value }}}
        {{- end }}
      volumeMounts:
        - {name: backups, mountPath: /backups}
        {{- include "tenure.secretMount" "auth" | nindent 8 }}
        {{- if $tls.secretName }}
        {{- include "tenure.secretMount" "tls" | nindent 8 }}
        {{- end }}
  volumes:
    - name: backups
      persistentVolumeClaim: {claimName: {{ include "tenure.backupClaim" $root | quote }}}
    {{- include "tenure.secretVolume" (list "auth" (include "tenure.secretName" $root) $root.Values.auth.passwordKey) | nindent 4 }}
    {{- if $showsCertificate }}
    {{- include "tenure.secretVolume" (list "tls" $tls.secretName) | nindent 4 }}
    {{- else if $tls.secretName }}
    {{- include "tenure.secretVolume" (list "tls" $tls.secretName "ca.crt") | nindent 4 }}
    {{- end }}
{{- end }}
