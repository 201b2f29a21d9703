{{/*
This Job makes one cluster of several shards. Its containers run one after another, and each step is safe to repeat.
It is no hook, so Helm's timeout does not cut a long rebalance short. founding.yaml has its permission to found.
*/}}
{{- with $job := include "tenure.joiningJob" . }}
{{- with $ }}
{{- $shards := include "tenure.shards" . | fromJsonArray }}
apiVersion: batch/v1
kind: Job
metadata: {{- include "tenure.metadata" (list . "shards" (trimPrefix (include "tenure.name" .) $job)) | nindent 2 }}
spec:
  backoffLimit: 6
  template:
    {{- include "tenure.jobPod" (list . "shards") | nindent 4 }}
          {{- include "tenure.shardTool" (list . "rebalance") | nindent 10 }}
      initContainers:
        {{- range $shards }}
        - name: found-{{ include "tenure.shardName" . }}
          {{- include "tenure.jobContainer" $ | nindent 10 }}
          {{- include "tenure.founder" (list $ .) | nindent 10 }}
        {{- end }}
        - name: init
          {{- include "tenure.jobContainer" . | nindent 10 }}
          {{- include "tenure.shardTool" (list . "init") | nindent 10 }}
        {{- range rest $shards }}
        {{- $shard := include "tenure.shardName" . }}
        - name: add-{{ $shard }}
          {{- include "tenure.jobContainer" $ | nindent 10 }}
          {{- include "tenure.shardTool" (list $ "add" (include "tenure.shardAddr" (list $ .)) (print "--name=" $shard)) | nindent 10 }}
        {{- end }}
      volumes:
        {{- include "tenure.secretVolume" (list "auth" (include "tenure.secretName" .)) | nindent 8 }}
        {{- with .Values.tls.secretName }}
        {{- include "tenure.clientTLSVolume" $ | nindent 8 }}
        {{- end }}
        {{- with .Values.peerTLS.secretName }}
        {{- include "tenure.secretVolume" (list "peer-tls" .) | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
