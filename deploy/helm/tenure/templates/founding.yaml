{{/*
The pods never found a cluster. This Job does, once, if every pod is up and empty.

It is no post-install hook, because with --wait Helm runs those only when the pods are ready, which they never would be.
But a rollback to the first revision brings an ordinary Job back. So its permission is in a ConfigMap that a hook creates for an
install, and that another hook deletes before anything else. Without the permission, the Job only looks.

With several shards, the Job of joining.yaml takes its place. The ConfigMap then has a key for each shard that is new.
*/}}
{{- if .Values.founding.enabled }}
{{- $new := include "tenure.newShards" . | fromJsonArray }}
{{- if and .Release.IsInstall (not (include "tenure.isSharded" .)) }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "tenure.metadata" (list . "found" "-found") | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int .Values.founding.timeoutSeconds | add 60 }}
  template:
    {{- include "tenure.jobPod" (list . "found") | nindent 4 }}
          {{- include "tenure.founder" (list . "") | nindent 10 }}
      {{- $volume := list "auth" (include "tenure.secretName" .) .Values.auth.clusterSecretKey }}
      {{- with .Values.peerTLS.secretName }}
      {{- $volume = list "peer-tls" . }}
      {{- end }}
      volumes: {{- include "tenure.secretVolume" $volume | nindent 8 }}
{{- end }}
{{- if $new }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.metadata" (list . "found" "-founding") | nindent 2 }}
  annotations:
    helm.sh/hook: {{ ternary "pre-install" "pre-upgrade" .Release.IsInstall }}
    helm.sh/hook-delete-policy: before-hook-creation
data:
  {{- range $new }}
  permitted{{ . }}: "true"
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.metadata" (list . "found" "-founding") | nindent 2 }}
  annotations:
    helm.sh/hook: {{ if or .Release.IsInstall (not $new) }}pre-upgrade,{{ end }}pre-rollback,post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    # For a tool that runs both hooks, this one must come last.
    helm.sh/hook-weight: "1"
data:
  permitted: "false"
{{- end }}
