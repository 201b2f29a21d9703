{{- $name := include "tenure.name" . -}}
{{- range $suffix := include "tenure.shards" . | fromJsonArray }}
{{- with $ }}
{{- $component := print "node" $suffix }}
{{- $selector := include "tenure.selector" (list . $component) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "tenure.metadata" (list . $component $suffix) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-peers
  # No pod is ready until a majority runs, so they cannot start one after another.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  # Nothing in the template depends on `replicas` or on the revision, so growing restarts no pod.
  template:
    metadata:
      labels: {{- include "tenure.podLabels" (list . $component .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tenure.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- if not (hasKey .Values.affinity "podAntiAffinity") }}
        podAntiAffinity:
          {{- $preferred := list "topology.kubernetes.io/zone" }}
          {{- if eq .Values.antiAffinity "required" }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- $selector | nindent 18 }}
          {{- else }}
          {{- $preferred = append $preferred "kubernetes.io/hostname" }}
          {{- end }}
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $preferred }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                labelSelector:
                  matchLabels: {{- $selector | nindent 20 }}
            {{- end }}
        {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: tenure
          {{- include "tenure.container" . | nindent 10 }}
          args: {{ prepend .Values.extraArgs "serve" | toJson }}
          # These are variables and not flags, so that a tool under `kubectl exec` finds the node and logs in.
          env:
            - name: TENURE_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: TENURE_DIR, value: /data}
            - {name: TENURE_LISTEN, value: "0.0.0.0:6379"}
            - {name: TENURE_PEER_LISTEN, value: "0.0.0.0:7379"}
            - {name: TENURE_HTTP_LISTEN, value: "0.0.0.0:9379"}
            - {name: TENURE_PEER_ADVERTISE, value: "$(TENURE_ID).{{ include "tenure.peersHost" . }}:7379"}
            # Every pod only joins, so no erased volume can found a cluster.
            - name: TENURE_JOIN
              valueFrom:
                configMapKeyRef: {name: {{ $name }}{{ $suffix }}-peers, key: addresses}
            - {name: TENURE_MAXMEMORY, value: {{ include "tenure.number" .Values.maxmemory }}}
            - {name: TENURE_MAXMEMORY_POLICY, value: {{ .Values.maxmemoryPolicy }}}
            - {name: TENURE_MAX_CLIENT_MEMORY, value: {{ include "tenure.number" .Values.maxClientMemory }}}
            - {name: TENURE_MASTER_NAME, value: {{ quote .Values.sentinel.masterName }}}
            - {name: TENURE_REQUIREPASS_FILE, value: /etc/tenure/auth/{{ .Values.auth.passwordKey }}}
            {{- include "tenure.peerEnv" . | nindent 12 }}
            {{- if .Values.tls.secretName }}
            - {name: TENURE_TLS_CERT, value: /etc/tenure/tls/tls.crt}
            - {name: TENURE_TLS_KEY, value: /etc/tenure/tls/tls.key}
            {{- end }}
            {{- if ne .Values.tls.clientCertificates "none" }}
            - {name: TENURE_TLS_CLIENT_CA, value: /etc/tenure/tls/ca.crt}
            - {name: TENURE_TLS_AUTH_CLIENTS, value: {{ eq .Values.tls.clientCertificates "required" | ternary "yes" "optional" | quote }}}
            {{- end }}
            {{- if eq .Values.tls.clientCertificates "required" }}
            {{- include "tenure.clientCertEnv" . | nindent 12 }}
            {{- end }}
            {{- if .Values.sentinel.extraPort }}
            - {name: TENURE_SENTINEL_LISTEN, value: "0.0.0.0:26379"}
            {{- end }}
            {{- if .Values.console.enabled }}
            - {name: TENURE_CONSOLE_LISTEN, value: "0.0.0.0:6390"}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: peer, containerPort: 7379}
            - {name: metrics, containerPort: 9379}
            {{- if .Values.sentinel.extraPort }}
            - {name: sentinel, containerPort: 26379}
            {{- end }}
            {{- if .Values.console.enabled }}
            - {name: console, containerPort: 6390}
            {{- end }}
          # /healthz answers once the snapshot is loaded, and then also during a replay, a long apply or a lost majority.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div .Values.startupTimeoutSeconds 2 }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # An election makes every node unready for a moment, which must not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            preStop: {sleep: {seconds: 5}}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- include "tenure.secretMount" "auth" | nindent 12 }}
            {{- if .Values.tls.secretName }}
            {{- include "tenure.secretMount" "tls" | nindent 12 }}
            {{- end }}
            {{- if .Values.peerTLS.secretName }}
            {{- include "tenure.secretMount" "peer-tls" | nindent 12 }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- include "tenure.secretVolume" (list "auth" (include "tenure.secretName" .)) | nindent 8 }}
        {{- with .Values.tls.secretName }}
        {{- include "tenure.secretVolume" (list "tls" .) | nindent 8 }}
        {{- end }}
        {{- with .Values.peerTLS.secretName }}
        {{- include "tenure.secretVolume" (list "peer-tls" .) | nindent 8 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
        labels: {{- $selector | nindent 10 }}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ include "tenure.number" .Values.storage.size }}}
{{- end }}
{{- end }}
