# Alerts for Tenure. docs/monitoring.md lists them, and alerts_test.yaml tests them.
#
# A cluster is the targets that have the same labels `job`, `namespace` and `cluster`, of which the last two may be
# absent. The job may have any name. Separate clusters must differ in one of the three.
# Each shard is a cluster in this sense, so give each a job of its own.
#
# `critical` is for waking someone: clients are failing, or data is at risk. `warning` can wait for the morning.
groups:
  - name: tenure-cluster
    rules:
      # A target is a node if it has had Tenure's metrics within a day, or is in the job that the manual sets up.
      # The alert's own series keeps a node known for as long as it stays down.
      - alert: TenureNodeDown
        expr: |
          up == 0 and on (job, namespace, cluster, instance) (
            last_over_time(tenure_build_info[1d])
            or last_over_time(ALERTS{alertname="TenureNodeDown"}[1d])
            or up{job="tenure"}
          )
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node does not answer Prometheus.
          description: >-
            Start {{ $labels.instance }}, or read its log to see why it stopped. If it runs, check its --http-listen.
            A cluster of three cannot lose another node.

      # Dead nodes have no metrics to compare with anything, so this looks for metrics that have ended.
      - alert: TenureClusterDown
        expr: |
          count by (job, namespace, cluster) (last_over_time(tenure_build_info[1d]) or ALERTS{alertname="TenureNodeDown"})
          unless on (job, namespace, cluster) tenure_build_info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node answers Prometheus, or all have left its service discovery.
          description: >-
            Check the nodes of {{ $labels.job }}, and start them on their own data directories. If you have retired
            or renamed the cluster, silence this alert, which ends a day after its targets were removed.

      - alert: TenureNotScraped
        expr: absent_over_time(tenure_build_info[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has these rules, but has seen no node for a day.
          description: Start each node with --http-listen, and add that address to a scrape job.

      # A ready follower has a leader, even if Prometheus cannot reach that one.
      - alert: TenureNoLeader
        expr: max by (job, namespace, cluster) (tenure_leader + tenure_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The cluster has no leader, and serves nothing.
          description: >-
            Bring back a majority of {{ $labels.job }}, or the network between its nodes. Each node's log and /readyz say
            what it waits for.

      # Nodes of two clusters that never meet see nothing wrong, so this compares their IDs. It looks back an hour, because
      # the first cluster may be down by the time that the second is founded. The ID is in the label `cluster`, which
      # Prometheus renames to `exported_cluster` if the target has a label of that name.
      - alert: TenureTwoClusters
        expr: |
          count by (job, namespace) (
            group by (job, namespace, cluster) (last_over_time(tenure_cluster_info{exported_cluster=""}[1h]))
          ) > 1
          or
          count by (job, namespace, cluster) (
            group by (job, namespace, cluster, exported_cluster) (last_over_time(tenure_cluster_info{exported_cluster!=""}[1h]))
          ) > 1
        labels: {severity: critical}
        annotations:
          summary: The nodes have reported more than one cluster ID within an hour.
          description: >-
            Act at once: {{ $labels.job }} has split, or was founded again without its data. Run tenure status on every node,
            and follow "Two clusters" in docs/operations.md. This is expected for an hour after tenure recover. Clusters that
            are meant to be separate, and shards, must differ in the label job, namespace or cluster.

      - alert: TenureForeignNode
        expr: max by (job, namespace, cluster) (max_over_time(tenure_foreign_nodes[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A node has met a node of another cluster, and both clusters may be taking writes.
          description: >-
            Act at once: tenure status on the nodes of {{ $labels.job }} names the other node. Follow "Two clusters" in
            docs/operations.md.

      - alert: TenureNodeNotReady
        expr: tenure_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A node is cut off, far behind or held up.
          description: Ask /readyz on {{ $labels.instance }} for the reason. Restart no other node meanwhile.

      # A node that is cut off finds all the others unreachable, so only ready nodes count.
      - alert: TenureMemberUnreachable
        expr: count by (job, namespace, cluster, member) (tenure_member_reachable == 0 and ignoring (member) tenure_ready == 1)
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A member does not answer the other nodes.
          description: >-
            Start {{ $labels.member }} of {{ $labels.job }}, or repair the route to its peer port. If it is gone for good,
            run tenure member remove.

      - alert: TenureFrequentElections
        expr: sum by (job, namespace, cluster) (increase(tenure_elections_total{cause!="hand_over"}[10m])) > 5
        labels: {severity: warning}
        annotations:
          summary: The cluster keeps losing its leader.
          description: >-
            See the causes in tenure_elections_total for {{ $labels.job }}. If they are "silent", the leader or the network
            stalls, or --election-timeout is too short.

      - alert: TenureSettingsDiffer
        expr: max by (job, namespace, cluster) (tenure_differing_settings) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The members' settings differ, so limits depend on which node leads.
          description: Give all nodes of {{ $labels.job }} the same values of the settings that tenure status names.

      - alert: TenureClocksDisagree
        expr: count by (job, namespace, cluster) (tenure_clock_agreed == 0 and tenure_ready == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Cluster time does not follow a majority of the wall clocks.
          description: Check the time service on each host of {{ $labels.job }}, and follow "Clocks" in docs/operations.md.

      - alert: TenureClockOffset
        expr: max by (job, namespace, cluster, member) (abs(tenure_member_clock_offset_seconds)) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A member's wall clock is over 250 ms from cluster time.
          description: Check the time service on the host of {{ $labels.member }}, which is off by {{ $value | humanizeDuration }}.

  - name: tenure-clients
    rules:
      - alert: TenureCommandsUnavailable
        expr: sum by (job, namespace, cluster) (increase(tenure_unavailable_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Clients got CLUSTERDOWN or UNCERTAIN.
          description: >-
            A command to {{ $labels.job }} waited for all of --request-timeout. Look in the nodes' logs for a lost majority,
            a full disk or a long apply.

      - alert: TenureLongApply
        expr: tenure_apply_seconds > 1
        labels: {severity: warning}
        annotations:
          summary: One log entry is keeping all commands waiting.
          description: >-
            Do not restart {{ $labels.instance }}, because it would apply the same entry again. When the entry is done,
            SLOWLOG GET on the client's node shows the command.

      - alert: TenureClientsRejected
        expr: increase(tenure_clients_rejected_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A node refuses connections at --max-clients.
          description: Look for leaked connections in CLIENT LIST on {{ $labels.instance }}, or raise the limit.

      - alert: TenureClientsDropped
        expr: increase(tenure_clients_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A node has closed clients that held too much memory or read too slowly.
          description: Look for slow readers in CLIENT LIST on {{ $labels.instance }}, or raise --max-client-memory.

      - alert: TenureRedisReplicaDropped
        expr: increase(tenure_redis_replica_drops_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A Redis replica has lost its link, and lacks writes until it has a new snapshot.
          description: INFO replication on {{ $labels.instance }} gives the cause. If the replica fell behind, raise --replica-buffer.

  - name: tenure-data
    rules:
      - alert: TenureWritesRefused
        expr: sum by (job, namespace, cluster) (increase(tenure_oom_refusals_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Writes got OOM, because the data is at maxmemory.
          description: Delete keys in {{ $labels.job }}, raise maxmemory if the hosts have the RAM, or choose a policy that evicts.

      # A cluster that evicts is meant to stay at its limit.
      - alert: TenureMemoryHigh
        expr: |
          max by (job, namespace, cluster) (tenure_data_bytes / (tenure_maxmemory_bytes > 0) unless tenure_maxmemory_evicts == 1) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The data is over 80% of maxmemory, and the policy evicts nothing.
          description: >-
            {{ $labels.job }} is at {{ $value | humanizePercentage }}, and writes will get OOM at 100%. Raise maxmemory, or find
            the keys that never expire with tenure ttls.

      - alert: TenureNothingToEvict
        expr: max by (job, namespace, cluster) (tenure_data_bytes / (tenure_maxmemory_bytes > 0) and tenure_maxmemory_evicts == 1) > 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The data stays over maxmemory, although the policy evicts.
          description: Give more keys of {{ $labels.job }} a deadline, choose an allkeys policy, or raise maxmemory.

      - alert: TenureExpiryLate
        expr: max by (job, namespace, cluster) (tenure_expiry_lag_seconds and tenure_ready == 1) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Deletions and their events are over 5 s late. Expired items are still hidden.
          description: Spread out the deadlines in {{ $labels.job }} if many fall together, and check the leader's disk and CPU.

      # A shard holds expiries for a moment even when all is well, so it has TenureOutboxStuck instead.
      - alert: TenureFeedFull
        expr: max by (job, namespace, cluster) (tenure_feed_held_expiries unless on (job, namespace, cluster, instance) tenure_shard_info) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An expiry feed is full, and expiries are waiting for room in it.
          description: Check that the feed's workers in {{ $labels.job }} are running, and delete the entries that they have handled.

  # A node that is cut off keeps an old state, so these count only ready nodes. Only a shard has their metrics.
  - name: tenure-shards
    rules:
      # Slots change hands within a second. A prepared target cannot tell whether its source still serves them.
      - alert: TenureSlotsUnserved
        expr: |
          group by (job, namespace, cluster, shard) (
            (tenure_shard_move_stage{stage="frozen"} == 1 or tenure_shard_move_stage{stage="released"} == 1 or tenure_shard_prepared == 1)
            and on (job, namespace, cluster, instance) tenure_ready == 1
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A move has stopped while its slots change hands, so no shard may serve them.
          description: Run tenure shard list, and bring back the shard with which {{ $labels.shard }} is moving slots.

      # The problem is cleared for a moment whenever an attempt gets through its copy.
      - alert: TenureMoveStuck
        expr: max by (job, namespace, cluster, shard) (avg_over_time(tenure_shard_move_held_up[5m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A move of slots keeps failing, or cannot keep up with writes.
          description: tenure shard list says why. The move goes on trying until you run tenure shard cancel {{ $labels.shard }}.

      # Outboxes are stuck if their total never falls. If only one of several is, the total falls at times, but stays high.
      - alert: TenureOutboxStuck
        expr: |
          max by (job, namespace, cluster, shard) (
            (tenure_feed_held_expiries > 1000 or tenure_feed_held_expiries > 0 and resets(tenure_feed_held_expiries[3m]) == 0)
            * on (job, namespace, cluster, instance) group_left (shard) tenure_shard_info
            and on (job, namespace, cluster, instance) tenure_ready == 1
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A shard's expiries are not reaching their feed.
          description: >-
            Expiries are waiting in {{ $labels.shard }}. Check that the shard with the feed is up, and that the feed's workers
            delete the entries that they have handled.

      - alert: TenureShardBehind
        expr: |
          max by (job, namespace, cluster, shard, sharded_cluster) (tenure_shard_revision and on (job, namespace, cluster, instance) tenure_ready == 1)
          < on (sharded_cluster) group_left max by (sharded_cluster) (tenure_shard_revision)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A shard lacks the latest users, policies, settings or list of shards.
          description: Check that the first shard has a leader, which can reach the peer ports of {{ $labels.shard }}.

  - name: tenure-hosts
    rules:
      - alert: TenureDiskLow
        expr: tenure_disk_low == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A disk is under --min-free-disk. Its node takes no writes as leader, and exits if the disk fills.
          description: Free some space on {{ $labels.instance }}, or delete keys. See "When a disk fills" in docs/operations.md.

      - alert: TenureDiskFilling
        expr: (tenure_disk_free_bytes - tenure_disk_min_free_bytes) / tenure_disk_size_bytes < 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Less than a tenth of a disk is left above --min-free-disk.
          description: Free some space on {{ $labels.instance }}, or enlarge its disk. See "Memory and disk" in docs/operations.md.

      - alert: TenureSnapshotFailed
        expr: tenure_snapshot_failed == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A node could not take a snapshot, so its log keeps growing.
          description: The log of {{ $labels.instance }} says why. Its disk is probably full or broken.

      - alert: TenureDiskSlow
        expr: tenure_disk_write_seconds > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A disk usually takes over 100 ms for a small write.
          description: Find what else uses the disk of {{ $labels.instance }}, or move the node to a faster one.

      - alert: TenureSyncsStall
        expr: histogram_quantile(0.99, rate(tenure_log_sync_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One sync of the log in a hundred takes over 500 ms.
          description: Check whether the disk of {{ $labels.instance }} is throttled, shared or failing.

      - alert: TenureLogLinesDropped
        expr: increase(tenure_log_lines_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A node is losing log lines.
          description: Check the program that reads the standard error of {{ $labels.instance }}.

      - alert: TenureCertificateExpiresSoon
        expr: tenure_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A certificate ends within 14 days.
          description: >-
            Renew the file of --{{ $labels.certificate }} on {{ $labels.instance }}, which has {{ $value | humanizeDuration }} left.
            The node reloads it without a restart.

      - alert: TenureCertificateExpiring
        expr: tenure_certificate_expiry_timestamp_seconds - time() < 24 * 3600
        labels: {severity: critical}
        annotations:
          summary: A certificate ends within a day, or has ended. New connections then fail.
          description: Renew the file of --{{ $labels.certificate }} on {{ $labels.instance }} now. The node reloads it without a restart.

      - alert: TenureReloadFailed
        expr: tenure_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A node has refused a changed certificate, password or secret, and still uses the old one.
          description: >-
            Correct the file of --{{ $labels.file }} on {{ $labels.instance }} before the node restarts, as it may not start
            with that file. Its log says what is wrong.
