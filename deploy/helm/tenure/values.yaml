# The manual is docs/kubernetes.md. values.schema.json refuses any key that is not listed here.

# The number of nodes: 1, 3, 5, 7 or 9. Raise it to grow the cluster. Before you lower it, read "Shrink" in the manual.
replicas: 3

# The number of shards. Each is a StatefulSet of `replicas` nodes, with the memory and the volumes below. With more than 1, clients
# must be in cluster mode. Raise it to add shards, and read "Shards" in the manual first: a cluster cannot be made unsharded again.
shards: 1

# There is no public image. Build one from the Dockerfile, and name it here.
image:
  repository: tenure
  # Default: the chart's appVersion. Quote a tag that looks like a number.
  tag: ""
  # If set, as sha256:..., it takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: my-registry}].
imagePullSecrets: []

# What the names of all objects begin with. Default: the release's name, and "-tenure" unless that has it already.
# This and clusterDomain are part of the members' names and addresses, so choose them before you install.
fullnameOverride: ""
clusterDomain: cluster.local

founding:
  # Whether `helm install` runs a Job that founds the cluster, and whether a Job founds and adds new shards. Turn it off for
  # `helm template` and Argo CD, to which every run is an install, and run `tenure found` once yourself.
  enabled: true
  # How long the Job waits for every pod to run.
  timeoutSeconds: 900

# The size of the data past which keys are evicted, or writes refused; 0 for no limit. Write 1Gi, 1GiB or a number of bytes.
maxmemory: 256Mi
maxmemoryPolicy: noeviction
# The most memory for all of a node's clients together.
maxClientMemory: 128Mi
# The memory is 4 x maxmemory + 2 x maxClientMemory + 512Mi, rounded up. Raise it with them.
# There is no CPU limit, because a throttled leader is taken for dead.
resources:
  requests: {cpu: 500m, memory: 2Gi}
  limits: {memory: 2Gi}

# Further flags of `tenure serve`, such as ["--log-format=json", "--election-timeout=500ms"].
extraArgs: []
# Further variables, volumes and mounts of the nodes, as in a pod's spec.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Each node's volume. Kubernetes lets no upgrade change these. Nothing in this chart ever deletes a volume.
storage:
  size: 8Gi
  # Default: the cluster's default class.
  className: ""

auth:
  # A Secret of yours. Without one, the chart generates a Secret once, and never changes or deletes it.
  # `helm template` and Argo CD need your own, as they would generate another each time.
  existingSecret: ""
  # The key that holds the default user's password.
  passwordKey: password
  # The key that holds the secret between the nodes: one line, or two during a rotation. It is unused with peerTLS.
  clusterSecretKey: cluster-secret

# TLS for clients, and for the console.
tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager writes it. Empty means no TLS. The certificate must name
  # NAME.NAMESPACE.svc.cluster.local and *.NAME-peers.NAMESPACE.svc.cluster.local.
  secretName: ""
  # Whether clients show a certificate from ca.crt: none, optional or required.
  # If required, the backup Job shows tls.crt, which must then allow client use too.
  clientCertificates: none

# Mutual TLS between the nodes, in place of the cluster secret, which also encrypts their traffic.
peerTLS:
  # A Secret as above, from an authority that signs nothing else. The certificate must allow server and client use, and name
  # *.NAME-peers.NAMESPACE.svc.cluster.local.
  secretName: ""

# The Service for clients. It leads to the nodes that are ready.
service:
  type: ClusterIP
  port: 6379
  annotations: {}

sentinel:
  # The name by which Sentinel clients ask for the cluster.
  masterName: tenure
  # Whether to open port 26379, for the clients that insist on a separate sentinel. The client port answers SENTINEL anyway.
  extraPort: false

console:
  # Whether each pod serves the console on port 6390. Reach it with `kubectl port-forward`.
  enabled: false

# Each pod always serves /metrics, on port 9379.
metrics:
  podMonitor:
    # Whether to create a PodMonitor for each shard, which needs the Prometheus Operator.
    enabled: false
    interval: 15s
    # Those by which your Prometheus selects its monitors.
    labels: {}

backup:
  # Whether a CronJob writes backups to a volume. A second CronJob, which never runs by itself, restores them.
  enabled: false
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  # Pauses the schedule, so that backups of a damaged or empty cluster do not push out the good ones.
  suspend: false
  # How many backups to keep.
  keep: 7
  compress: true
  # Whether to include the ACL users, with the hashes of their passwords.
  users: true
  # A backup that takes longer is stopped, so that it cannot hold up the next ones.
  timeoutSeconds: 3600
  # A PersistentVolumeClaim of yours. Without one, the chart creates one, and keeps it at an uninstall. If its class binds
  # only when a pod uses it, `helm --wait` waits for the first backup: use your own claim then.
  existingClaim: ""
  size: 8Gi
  className: ""

# For the Jobs that found, join shards, back up and restore. They also get the nodes' nodeSelector, tolerations and security contexts.
jobs:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  podLabels: {}
  podAnnotations: {}

# required: one pod of a shard on each Kubernetes node, so there must be `replicas` of those. preferred: for a trial on fewer.
# Either way the pods prefer different zones.
antiAffinity: required
# Further rules. A podAntiAffinity here replaces the chart's.
affinity: {}
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

podDisruptionBudget:
  # Lets a drain evict one pod of each shard at a time.
  enabled: true

# The pause after each pod of a rolling restart. It outlasts CoreDNS's cache, so that all nodes know the pod's new address.
minReadySeconds: 30
# A pod serves for 5 s while the Service drops it. A leader then needs up to one --request-timeout to hand over, and
# another to answer. Raise this if you raise that flag.
terminationGracePeriodSeconds: 30
# How long a node may take to check its log and load its snapshot. A restart would only begin that again.
startupTimeoutSeconds: 3600

# With these, every pod meets the Pod Security level "restricted". On OpenShift, set the three IDs to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
