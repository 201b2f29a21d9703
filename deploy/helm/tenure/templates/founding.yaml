{{/*
The pods never found a cluster. This Job does, once, if every pod is up and empty.

It is no post-install hook, because with --wait Helm runs those only when the pods are ready, which they never would be.
But a rollback to the first revision brings an ordinary Job back. So its permission is in a ConfigMap that a hook creates for an
install, and that another hook deletes before anything else. Without the permission, the Job only looks.
*/}}
{{- if .Values.founding.enabled }}
{{- $name := include "tenure.name" . }}
{{- if .Release.IsInstall }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "tenure.metadata" (list . "found" "-found") | nindent 2 }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int .Values.founding.timeoutSeconds | add 60 }}
  template:
    {{- include "tenure.jobPod" (list . "found") | nindent 4 }}
          args: [found, "--timeout={{ int .Values.founding.timeoutSeconds }}s", {{ include "tenure.peerAddrs" . | quote }}]
          env:
            - name: TENURE_YES
              valueFrom:
                configMapKeyRef: {name: {{ $name }}-founding, key: permitted, optional: true}
            {{- include "tenure.peerEnv" . | nindent 12 }}
          {{- $volume := list "auth" (include "tenure.secretName" .) .Values.auth.clusterSecretKey }}
          {{- with .Values.peerTLS.secretName }}
          {{- $volume = list "peer-tls" . }}
          {{- end }}
          volumeMounts: {{- include "tenure.secretMount" (first $volume) | nindent 12 }}
      volumes: {{- include "tenure.secretVolume" $volume | nindent 8 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.metadata" (list . "found" "-founding") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation
data:
  permitted: "true"
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tenure.metadata" (list . "found" "-founding") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback,post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    # For a tool that runs both hooks, this one must come last.
    helm.sh/hook-weight: "1"
data:
  permitted: "false"
{{- end }}
