{{- if not (or .Values.auth.existingSecret (lookup "v1" "Secret" .Release.Namespace (include "tenure.secretName" .))) -}}
# This is a hook so that it is part of no revision: a rollback would otherwise undo a rotation.
apiVersion: v1
kind: Secret
metadata:
  {{- include "tenure.metadata" (list . "node" "-auth") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    # The default policy would delete a Secret that exists.
    helm.sh/hook-delete-policy: hook-failed
data:
  {{ quote .Values.auth.passwordKey }}: {{ randAlphaNum 43 | b64enc }}
  {{ quote .Values.auth.clusterSecretKey }}: {{ randAlphaNum 43 | b64enc }}
{{- end }}
