{{- /* This file renders nothing. It refuses what values.schema.json cannot see. */ -}}
{{- $name := include "tenure.name" . -}}

{{- if and (ne .Values.tls.clientCertificates "none") (not .Values.tls.secretName) -}}
{{- fail "tls.clientCertificates needs tls.secretName" -}}
{{- end -}}

{{- if eq .Values.auth.passwordKey .Values.auth.clusterSecretKey -}}
{{- fail "auth.passwordKey and auth.clusterSecretKey must differ, or every client could pass for a node" -}}
{{- end -}}

{{- /* Below the formula's lowest factor, the kernel would kill every node before the data reached maxmemory. */ -}}
{{- $limit := dig "limits" "memory" "" (.Values.resources | default dict) -}}
{{- $data := include "tenure.bytes" .Values.maxmemory -}}
{{- if and $limit (lt (include "tenure.bytes" $limit | int64) (mul 2 $data)) -}}
{{- fail "resources.limits.memory is less than twice maxmemory. Raise it, and the request, to 4 x maxmemory + 2 x maxClientMemory + 512Mi" -}}
{{- end -}}

{{- range .Values.extraArgs -}}
{{- if regexMatch "^--[-a-z]+ " . -}}
{{- fail (printf "each of extraArgs is one argument, so write %s" (regexReplaceAll "^(--[-a-z]+) +" . "${1}=")) -}}
{{- end -}}
{{- end -}}

{{- /* These are the pods that `replicas` leaves out, of the nine that a shard may have. */ -}}
{{- range $suffix := include "tenure.shards" . | fromJsonArray -}}
{{- range $i := untilStep (int $.Values.replicas) 9 1 -}}
{{- $pod := print $name $suffix "-" $i -}}

{{- /* A node that has been removed from the cluster is not ready. */ -}}
{{- range dig "status" "conditions" list (lookup "v1" "Pod" $.Release.Namespace $pod) -}}
{{- if and (eq .type "Ready") (eq .status "True") -}}
{{- fail (printf "replicas=%d would stop %s, which is still a member. First run `tenure member remove %[2]s`, and wait until its pod is not ready: see \"Shrink\" in docs/kubernetes.md" (int $.Values.replicas) $pod) -}}
{{- end -}}
{{- end -}}

{{- /* The founding Job asks only the pods that run, and so would not find data here. */ -}}
{{- if and $.Release.IsInstall $.Values.founding.enabled (lookup "v1" "PersistentVolumeClaim" $.Release.Namespace (print "data-" $pod)) -}}
{{- fail (printf "the claim data-%s is left from a larger cluster, and may hold its data. Install with as many replicas as that had, or delete the claim" $pod) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- /* These are the shards that `shards` leaves out. Nothing here shows whether one has slots, as it may be down, so the operator must stop it. */ -}}
{{- $count := include "tenure.shardCount" . | int -}}
{{- range $number := untilStep (add1 $count | int) 129 1 -}}
{{- $set := print $name "-s" $number -}}
{{- if and $.Release.IsInstall (lookup "v1" "PersistentVolumeClaim" $.Release.Namespace (print "data-" $set "-0")) -}}
{{- fail (printf "the claim data-%s-0 is left from a cluster with more shards, and may hold a part of its data. Install with as many shards as that had, or delete the claims of %[1]s" $set) -}}
{{- end -}}
{{- if not (lookup "v1" "ConfigMap" $.Release.Namespace (print $set "-peers")) -}}
{{- break -}}
{{- end -}}
{{- if lookup "apps/v1" "StatefulSet" $.Release.Namespace $set -}}
{{- fail (printf "shards=%d would stop shard s%d, which may have keys. First run `tenure shard remove s%[2]d`, and once that has succeeded, delete the StatefulSet %s: see \"Remove a shard\" in docs/kubernetes.md" $count $number $set) -}}
{{- end -}}
{{- end -}}
