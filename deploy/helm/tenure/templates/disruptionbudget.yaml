{{- if .Values.podDisruptionBudget.enabled }}
{{- range $suffix := include "tenure.shards" . | fromJsonArray }}
{{- with $ }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tenure.metadata" (list . (print "node" $suffix) $suffix) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tenure.selector" (list . (print "node" $suffix)) | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
