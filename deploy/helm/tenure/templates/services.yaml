{{- /* This leads only to the first shard. The pods of a new one would take writes for any slot until it has joined. */ -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "tenure.metadata" (list . "node" "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "tenure.selector" (list . "node") | nindent 4 }}
  ports:
    - {name: redis, port: {{ .Values.service.port }}, targetPort: redis}
    {{- if .Values.sentinel.extraPort }}
    - {name: sentinel, port: 26379, targetPort: sentinel}
    {{- end }}
---
# This gives each pod the name by which the other nodes, and Sentinel clients, reach it.
apiVersion: v1
kind: Service
metadata: {{- include "tenure.metadata" (list . "peers" "-peers") | nindent 2 }}
spec:
  clusterIP: None
  # A pod cannot become ready until it has found the others.
  publishNotReadyAddresses: true
  {{- if include "tenure.isSharded" . }}
  # All shards have their names here, so that a new one needs no new certificate.
  selector: {{- omit (include "tenure.selector" (list . "node") | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 4 }}
  {{- else }}
  selector: {{- include "tenure.selector" (list . "node") | nindent 4 }}
  {{- end }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
    - {name: peer, port: 7379, targetPort: peer}
    - {name: metrics, port: 9379, targetPort: metrics}
