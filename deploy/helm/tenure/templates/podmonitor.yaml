{{- if .Values.metrics.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- merge (include "tenure.metadata" (list . "node" "") | fromYaml) (dict "labels" .Values.metrics.podMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tenure.selector" (list . "node") | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.metrics.podMonitor.interval }}
      # The pod's name is the node's, and outlasts its IP address.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- end }}
