{{/*
Each shard is a StatefulSet and a Raft cluster of its own. The templates know it by a suffix, which ends the names of its objects
and the label `component` of its pods. That is "" for the first, so that a release without shards can grow, and then -s2, -s3 and so on.
*/}}

{{/* The number of shards. `helm upgrade --reuse-values` has no such value for a release from before there were any. */}}
{{- define "tenure.shardCount" -}}
{{ .Values.shards | default 1 | int }}
{{- end }}

{{/* Is empty unless there are several shards. */}}
{{- define "tenure.isSharded" -}}
{{ if ne (include "tenure.shardCount" .) "1" }}true{{ end }}
{{- end }}

{{/* The suffixes of all shards, as a JSON array. */}}
{{- define "tenure.shards" -}}
{{- $suffixes := list "" -}}
{{- range untilStep 2 (include "tenure.shardCount" . | add1 | int) 1 -}}
{{- $suffixes = append $suffixes (print "-s" .) -}}
{{- end -}}
{{ toJson $suffixes }}
{{- end }}

{{/* The name by which the cluster knows a shard. Takes its suffix. */}}
{{- define "tenure.shardName" -}}
{{ trimPrefix "-" . | default "s1" }}
{{- end }}

{{/* The client address of a shard's first pod. Takes (list $ suffix). */}}
{{- define "tenure.shardAddr" -}}
{{ include "tenure.name" (first .) }}{{ last . }}-0.{{ include "tenure.peersHost" (first .) }}:6379
{{- end }}

{{/*
The suffixes of the shards that this revision may found, as a JSON array. An upgrade founds only those that the release lacks.
An install over an earlier release's volumes founds none whose own are gone, as the others may send clients to it for its slots.
*/}}
{{- define "tenure.newShards" -}}
{{- $name := include "tenure.name" . -}}
{{- $namespace := .Release.Namespace -}}
{{- $new := ternary (list "") list .Release.IsInstall -}}
{{- range $suffix := include "tenure.shards" . | fromJsonArray | rest -}}
{{- if $.Release.IsInstall -}}
{{- if or (lookup "v1" "PersistentVolumeClaim" $namespace (print "data-" $name $suffix "-0")) (not (lookup "v1" "PersistentVolumeClaim" $namespace (print "data-" $name "-0"))) -}}
{{- $new = append $new $suffix -}}
{{- end -}}
{{- else if not (lookup "v1" "ConfigMap" $namespace (print $name $suffix "-peers")) -}}
{{- $new = append $new $suffix -}}
{{- end -}}
{{- end -}}
{{ toJson $new }}
{{- end }}

{{/*
The name of this revision's Job that joins the shards, or nothing if it has none. Other upgrades must leave the slots where the
operator has put them. But an upgrade deletes the previous revision's Job, so it takes over if that has not succeeded.
*/}}
{{- define "tenure.joiningJob" -}}
{{- if and .Values.founding.enabled (include "tenure.isSharded" .) -}}
{{- $isDue := include "tenure.newShards" . | fromJsonArray -}}
{{- $selector := include "tenure.selector" (list . "shards") | fromYaml -}}
{{- range (lookup "batch/v1" "Job" .Release.Namespace "").items -}}
{{- $labels := .metadata.labels | default dict -}}
{{- if and (deepEqual (merge (dict) $selector $labels) $labels) (not (dig "status" "succeeded" 0 .)) -}}
{{- $isDue = true -}}
{{- end -}}
{{- end -}}
{{- if $isDue }}{{ include "tenure.name" . }}-shards-{{ .Release.Revision }}{{ end -}}
{{- end -}}
{{- end }}
