{{/* Each shard has its own, and so a label `job` of its own, by which the alerts tell Raft clusters apart. */}}
{{- if .Values.metrics.podMonitor.enabled }}
{{- range $suffix := include "tenure.shards" . | fromJsonArray }}
{{- with $ }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- merge (include "tenure.metadata" (list . (print "node" $suffix) $suffix) | fromYaml) (dict "labels" .Values.metrics.podMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tenure.selector" (list . (print "node" $suffix)) | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.metrics.podMonitor.interval }}
      # The pod's name is the node's, and outlasts its IP address.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- end }}
{{- end }}
{{- end }}
