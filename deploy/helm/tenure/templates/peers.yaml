{{- range $suffix := include "tenure.shards" . | fromJsonArray }}
{{- with $ }}
---
# A node reads this when it starts. The list is not in the pod template, where a change would restart the pods.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tenure.metadata" (list . "peers" (print $suffix "-peers")) | nindent 2 }}
data:
  addresses: {{ include "tenure.peerAddrs" (list . $suffix) | quote }}
{{- end }}
{{- end }}
