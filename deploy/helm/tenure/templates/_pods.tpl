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
