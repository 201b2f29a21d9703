{{/* What every object's name begins with. Kubernetes allows a CronJob 52 characters, and "-restore" takes 8. */}}
{{- define "tenure.name" -}}
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (print .Release.Name "-tenure") (contains "tenure" .Release.Name)) -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]*$" $name) -}}
{{- fail (printf "%q cannot name a Service, which must begin with a letter and have no dot. Set fullnameOverride" $name) -}}
{{- end -}}
{{- if gt (len $name) 44 -}}
{{- $name = print (trunc 35 $name) "-" (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "tenure.clientHost" -}}
{{ include "tenure.name" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* The headless Service, under which each pod of each shard has a name. */}}
{{- define "tenure.peersHost" -}}
{{ include "tenure.name" . }}-peers.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{/* The peer addresses of a shard's pods, with commas between them. Takes (list $ suffix). */}}
{{- define "tenure.peerAddrs" -}}
{{- $root := first . -}}
{{- range $i := until (int $root.Values.replicas) -}}
{{ if $i }},{{ end }}{{ include "tenure.name" $root }}{{ last $ }}-{{ $i }}.{{ include "tenure.peersHost" $root }}:7379
{{- end -}}
{{- end }}

{{- define "tenure.secretName" -}}
{{ .Values.auth.existingSecret | default (print (include "tenure.name" .) "-auth") }}
{{- end }}

{{- define "tenure.backupClaim" -}}
{{ .Values.backup.existingClaim | default (print (include "tenure.name" .) "-backups") }}
{{- end }}

{{/* The labels that never change, for selectors, pods and claims. Takes (list $ component). */}}
{{- define "tenure.selector" -}}
app.kubernetes.io/name: tenure
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The labels of a pod: the operator's, which cannot replace the selector's. Takes (list $ component labels). */}}
{{- define "tenure.podLabels" -}}
{{ merge (include "tenure.selector" (initial .) | fromYaml) (last .) | toYaml }}
{{- end }}

{{/* An object's name, namespace and labels. Takes (list $ component suffix). */}}
{{- define "tenure.metadata" -}}
{{- $root := first . -}}
name: {{ print (include "tenure.name" $root) (last .) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "tenure.selector" (initial .) | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  helm.sh/chart: {{ print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" | quote }}
{{- end }}

{{/* A size or a count, quoted. Helm reads a number as a float, and would print a large one as 1.073741824e+09. */}}
{{- define "tenure.number" -}}
{{ kindIs "string" . | ternary . (int64 .) | quote }}
{{- end }}

{{/* A size that values.schema.json allows, as a number of bytes. */}}
{{- define "tenure.bytes" -}}
{{- $text := include "tenure.number" . | trimAll "\"" -}}
{{- $units := dict "" 1 "m" 0.001 "k" 1e3 "K" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 "Pi" 1125899906842624 -}}
{{ mulf (regexFind "^[0-9.]+" $text) (get $units (regexFind "[a-zA-Z]*$" $text | trimSuffix "B")) | int64 }}
{{- end }}
