{{- if .Values.podDisruptionBudget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tenure.metadata" (list . "node" "") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tenure.selector" (list . "node") | nindent 6 }}
{{- end }}
