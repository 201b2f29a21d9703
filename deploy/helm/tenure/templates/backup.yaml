{{- if .Values.backup.enabled -}}
{{- $backup := .Values.backup -}}
{{- $args := list "backup" "/backups/" (print "--keep=" (int $backup.keep)) (print "--compress=" $backup.compress) (print "--users=" $backup.users) -}}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "tenure.metadata" (list . "backup" "-backup") | nindent 2 }}
spec:
  schedule: {{ quote $backup.schedule }}
  timeZone: {{ quote $backup.timeZone }}
  suspend: {{ $backup.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: {{ int $backup.timeoutSeconds }}
      template: {{- include "tenure.backupPod" (list . "backup" $args dict) | nindent 8 }}
---
# This is only a template for `kubectl create job --from`. It is suspended, and there is no 31 February.
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "tenure.metadata" (list . "restore" "-restore") | nindent 2 }}
spec:
  schedule: "0 0 31 2 *"
  suspend: true
  jobTemplate:
    spec:
      # A second try could replace what clients have written since the first.
      backoffLimit: 0
      {{- $args = list "restore" "/backups/$(FILE)" "--force=$(FORCE)" "--users=$(USERS)" }}
      template: {{- include "tenure.backupPod" (list . "restore" $args (dict "FILE" "" "FORCE" false "USERS" false)) | nindent 8 }}
{{- if not $backup.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "tenure.metadata" (list . "backup" "-backups") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $backup.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ include "tenure.number" $backup.size }}}
{{- end }}
{{- end }}
