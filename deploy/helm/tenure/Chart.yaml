apiVersion: v2
name: tenure
description: A replicated, persistent expiring store that speaks the Redis protocol
type: application
version: 0.1.0
# The default tag of the image, which you build yourself: see docs/kubernetes.md.
appVersion: dev
# The image has no shell, so the pods need the preStop action "sleep".
kubeVersion: ">=1.30.0-0"
keywords: [redis, raft, cache, sessions]
