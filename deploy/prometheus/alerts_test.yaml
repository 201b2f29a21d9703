# Tests of alerts.yaml. Run them with: promtool test rules alerts_test.yaml
#
# A series has one sample a minute, Prometheus's default. "1x5" is six samples of 1, and "stale" ends a series.
# Each promql_expr_test lists all the alerts that fire at its time. Each alert_rule_test is a case in which its
# alert must be quiet. Every alert needs both.
rule_files: [alerts.yaml]
evaluation_interval: 15s

tests:
  - name: every node dies, beside a healthy cluster and a dead program that is not Tenure
    interval: 1m
    input_series:
      - {series: 'up{job="db", instance="n1"}', values: 1x2 0x20}
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x2 stale}
      - {series: 'up{job="db", instance="n2"}', values: 1x2 0x20}
      - {series: 'tenure_build_info{job="db", instance="n2"}', values: 1x2 stale}
      - {series: 'up{job="other", instance="n1"}', values: 1x23}
      - {series: 'tenure_build_info{job="other", instance="n1"}', values: 1x23}
      - {series: 'up{job="nginx", instance="n1"}', values: 1x2 0x20}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="TenureClusterDown", job="db"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenureClusterDown", job="db"}', value: 1}
          - {labels: '{alertname="TenureNodeDown", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureNodeDown", job="db", instance="n2"}', value: 1}
    alert_rule_test:
      - {eval_time: 3m45s, alertname: TenureClusterDown, exp_alerts: []}
      - {eval_time: 4m45s, alertname: TenureNodeDown, exp_alerts: []}
      - {eval_time: 20m, alertname: TenureNotScraped, exp_alerts: []}

  - name: the targets of one namespace leave service discovery
    interval: 1m
    input_series:
      - {series: 'up{job="db", instance="n1", namespace="a"}', values: 1x2 stale}
      - {series: 'tenure_build_info{job="db", instance="n1", namespace="a"}', values: 1x2 stale}
      - {series: 'up{job="db", instance="n1", namespace="b"}', values: 1x20}
      - {series: 'tenure_build_info{job="db", instance="n1", namespace="b"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenureClusterDown", job="db", namespace="a"}', value: 1}

  - name: of three clusters in one job, one dies and one loses its leader
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1", cluster="a"}', values: 1x2 stale}
      - {series: 'tenure_build_info{job="db", instance="n1", cluster="b"}', values: 1x9}
      - {series: 'tenure_build_info{job="db", instance="n1", cluster="c"}', values: 1x9}
      - {series: 'tenure_leader{job="db", instance="n1", cluster="b"}', values: 1x2 0x6}
      - {series: 'tenure_ready{job="db", instance="n1", cluster="b"}', values: 1x2 0x6}
      - {series: 'tenure_leader{job="db", instance="n1", cluster="c"}', values: 1x9}
      - {series: 'tenure_ready{job="db", instance="n1", cluster="c"}', values: 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="TenureClusterDown", job="db", cluster="a"}', value: 1}
          - {labels: '{alertname="TenureNoLeader", job="db", cluster="b"}', value: 1}

  - name: Prometheus has never seen a node
    interval: 1m
    input_series:
      - {series: 'up{job="tenure", instance="n1"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="TenureNotScraped"}', value: 1}
          - {labels: '{alertname="TenureClusterDown", job="tenure"}', value: 1}
          - {labels: '{alertname="TenureNodeDown", job="tenure", instance="n1"}', value: 1}

  - name: one node of three dies
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'up{job="db", instance="n3"}', values: 1x2 0x9}
      - {series: 'tenure_build_info{job="db", instance="n3"}', values: 1x2 stale}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x12}
      - {series: 'tenure_leader{job="db", instance="n1"}', values: 1x12}
      - {series: 'tenure_member_reachable{job="db", instance="n1", member="n3"}', values: 1x2 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TenureNodeDown", job="db", instance="n3"}', value: 1}
          - {labels: '{alertname="TenureMemberUnreachable", job="db", member="n3"}', value: 1}
    alert_rule_test:
      - {eval_time: 10m, alertname: TenureClusterDown, exp_alerts: []}
      - {eval_time: 4m45s, alertname: TenureMemberUnreachable, exp_alerts: []}

  - name: one node is cut off from the others
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x2 0x9}
      - {series: 'tenure_leader{job="db", instance="n1"}', values: 1x2 0x9}
      - {series: 'tenure_member_reachable{job="db", instance="n1", member="n2"}', values: 1x2 0x9}
      - {series: 'tenure_clock_agreed{job="db", instance="n1"}', values: 1x2 0x9}
      - {series: 'tenure_expiry_lag_seconds{job="db", instance="n1"}', values: 0x2 60+60x9}
      - {series: 'tenure_ready{job="db", instance="n2"}', values: 1x12}
      - {series: 'tenure_leader{job="db", instance="n2"}', values: 0x2 1x9}
      - {series: 'tenure_member_reachable{job="db", instance="n2", member="n1"}', values: 1x2 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TenureNodeNotReady", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureMemberUnreachable", job="db", member="n1"}', value: 1}
    alert_rule_test:
      - {eval_time: 4m45s, alertname: TenureNodeNotReady, exp_alerts: []}
      - {eval_time: 10m, alertname: TenureNoLeader, exp_alerts: []}

  - name: a cluster has no leader, beside one that has, and one whose leader is not scraped
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_leader{job="db", instance="n1"}', values: 1x2 0x9}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x2 0x9}
      - {series: 'tenure_leader{job="other", instance="n1"}', values: 1x12}
      - {series: 'tenure_ready{job="other", instance="n1"}', values: 1x12}
      - {series: 'tenure_leader{job="third", instance="n1"}', values: 0x12}
      - {series: 'tenure_ready{job="third", instance="n1"}', values: 1x12}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="TenureNoLeader", job="db"}', value: 1}
    alert_rule_test:
      - {eval_time: 3m45s, alertname: TenureNoLeader, exp_alerts: []}

  - name: a scrape falls into the election after the leader was killed
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'up{job="db", instance="n3"}', values: 1x2 0 1x6}
      - {series: 'tenure_build_info{job="db", instance="n3"}', values: 1x2 stale 1x6}
      - {series: 'tenure_leader{job="db", instance="n3"}', values: 1x2 stale 0x6}
      - {series: 'tenure_ready{job="db", instance="n3"}', values: 1x2 stale 1x6}
      - {series: 'tenure_leader{job="db", instance="n1"}', values: 0x3 1x6}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x2 0 1x6}
      - {series: 'tenure_member_reachable{job="db", instance="n1", member="n3"}', values: 1x2 0 1x6}
      - {series: 'tenure_elections_total{job="db", instance="n1", cause="refused"}', values: 0x3 1x6}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m45s
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: []

  - name: a rolling upgrade
    interval: 1m
    input_series:
      - {series: 'up{job="db", instance="n1"}', values: 1x1 0 1x8}
      - {series: 'tenure_build_info{job="db", instance="n1", version="1"}', values: 1x1 stale}
      - {series: 'tenure_build_info{job="db", instance="n1", version="2"}', values: _x3 1x8}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="aaa"}', values: 1x1 stale 1x8}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x1 stale 0 1x7}
      - {series: 'tenure_leader{job="db", instance="n1"}', values: 1x1 stale 0x3 1x5}
      - {series: 'tenure_elections_total{job="db", instance="n1", cause="hand_over"}', values: 0 3x0 stale 0 3x7}
      - {series: 'up{job="db", instance="n2"}', values: 1x3 0 1x6}
      - {series: 'tenure_build_info{job="db", instance="n2", version="1"}', values: 1x3 stale}
      - {series: 'tenure_build_info{job="db", instance="n2", version="2"}', values: _x5 1x6}
      - {series: 'tenure_cluster_info{job="db", instance="n2", cluster="aaa"}', values: 1x3 stale 1x6}
      - {series: 'tenure_ready{job="db", instance="n2"}', values: 1x3 stale 0 1x5}
      - {series: 'tenure_leader{job="db", instance="n2"}', values: 0x1 1x1 stale 0x7}
      - {series: 'tenure_elections_total{job="db", instance="n2", cause="hand_over"}', values: 0 3x2 stale 0 3x5}
      - {series: 'up{job="db", instance="n3"}', values: 1x5 0 1x4}
      - {series: 'tenure_build_info{job="db", instance="n3", version="1"}', values: 1x5 stale}
      - {series: 'tenure_build_info{job="db", instance="n3", version="2"}', values: _x7 1x4}
      - {series: 'tenure_cluster_info{job="db", instance="n3", cluster="aaa"}', values: 1x5 stale 1x4}
      - {series: 'tenure_ready{job="db", instance="n3"}', values: 1x5 stale 0 1x3}
      - {series: 'tenure_leader{job="db", instance="n3"}', values: 0x3 1x1 stale 0x5}
      - {series: 'tenure_elections_total{job="db", instance="n3", cause="hand_over"}', values: 0 3x4 stale 0 3x3}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m45s
        exp_samples: []
      - expr: *firing
        eval_time: 5m45s
        exp_samples: []
      - expr: *firing
        eval_time: 7m45s
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: []
    alert_rule_test:
      - {eval_time: 10m, alertname: TenureFrequentElections, exp_alerts: []}
      - {eval_time: 10m, alertname: TenureTwoClusters, exp_alerts: []}

  - name: two clusters never meet
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="aaa"}', values: 1x9}
      - {series: 'tenure_cluster_info{job="db", instance="n2", cluster="bbb"}', values: _x3 1x6}
      - {series: 'tenure_foreign_nodes{job="db", instance="n1"}', values: 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="TenureTwoClusters", job="db"}', value: 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: TenureTwoClusters, exp_alerts: []}
      - {eval_time: 9m, alertname: TenureForeignNode, exp_alerts: []}

  - name: two clusters never meet, and their targets have a label named cluster
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="eu", exported_cluster="aaa"}', values: 1x9}
      - {series: 'tenure_cluster_info{job="db", instance="n2", cluster="eu", exported_cluster="bbb"}', values: 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="TenureTwoClusters", job="db", cluster="eu"}', value: 1}

  - name: a second cluster is founded while the first is down
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="aaa"}', values: 1x2 stale}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="bbb"}', values: _x10 1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TenureTwoClusters", job="db"}', value: 1}
      - expr: *firing
        eval_time: 65m
        exp_samples: []

  - name: a node meets another cluster, which is not scraped, for a moment
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_cluster_info{job="db", instance="n1", cluster="aaa"}', values: 1x9}
      - {series: 'tenure_foreign_nodes{job="db", instance="n1"}', values: 0 0 1 0x6}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="TenureForeignNode", job="db"}', value: 1}
      - expr: *firing
        eval_time: 9m
        exp_samples: []

  - name: separate clusters differ in their namespace, their job or their label cluster
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_cluster_info{job="db", instance="n1", namespace="a", cluster="aaa"}', values: 1x9}
      - {series: 'tenure_cluster_info{job="db", instance="n1", namespace="b", cluster="bbb"}', values: 1x9}
      - {series: 'tenure_cluster_info{job="other", instance="n1", cluster="eu", exported_cluster="ccc"}', values: 1x9}
      - {series: 'tenure_cluster_info{job="other", instance="n2", cluster="us", exported_cluster="ddd"}', values: 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []

  - name: elections keep happening
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_elections_total{job="db", instance="n1", cause="silent"}', values: 0 0 1 1 2 2 3 3 4 4 5}
      - {series: 'tenure_elections_total{job="db", instance="n2", cause="timeout"}', values: 0 0 0 1 1 1 1 2 2 2 2}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TenureFrequentElections", job="db"}', value: 1}
    alert_rule_test:
      - {eval_time: 5m, alertname: TenureFrequentElections, exp_alerts: []}

  - name: settings differ
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_differing_settings{job="db", instance="n1"}', values: 1x70}
      - {series: 'tenure_differing_settings{job="other", instance="n1"}', values: 1x30 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="TenureSettingsDiffer", job="db"}', value: 1}
    alert_rule_test:
      - {eval_time: 59m, alertname: TenureSettingsDiffer, exp_alerts: []}

  - name: clocks are wrong
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x9}
      - {series: 'tenure_clock_agreed{job="db", instance="n1"}', values: 0x9}
      - {series: 'tenure_member_clock_offset_seconds{job="db", instance="n1", member="n2"}', values: -0.3+0x9}
      - {series: 'tenure_member_clock_offset_seconds{job="db", instance="n1", member="n3"}', values: 0.2x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="TenureClocksDisagree", job="db"}', value: 1}
          - {labels: '{alertname="TenureClockOffset", job="db", member="n2"}', value: 1}
    alert_rule_test:
      - {eval_time: 4m, alertname: TenureClocksDisagree, exp_alerts: []}
      - {eval_time: 4m, alertname: TenureClockOffset, exp_alerts: []}

  - name: each counter of failures rises once, and is later reset by a restart
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_unavailable_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
      - {series: 'tenure_oom_refusals_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
      - {series: 'tenure_clients_rejected_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
      - {series: 'tenure_clients_dropped_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
      - {series: 'tenure_redis_replica_drops_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
      - {series: 'tenure_log_lines_dropped_total{job="db", instance="n1"}', values: 0x2 1x12 0x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="TenureCommandsUnavailable", job="db"}', value: 1}
          - {labels: '{alertname="TenureWritesRefused", job="db"}', value: 1}
          - {labels: '{alertname="TenureClientsRejected", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureClientsDropped", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureRedisReplicaDropped", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureLogLinesDropped", job="db", instance="n1"}', value: 1}
      - expr: *firing
        eval_time: 18m
        exp_samples: []
    alert_rule_test:
      - {eval_time: 2m, alertname: TenureCommandsUnavailable, exp_alerts: []}
      - {eval_time: 2m, alertname: TenureWritesRefused, exp_alerts: []}
      - {eval_time: 2m, alertname: TenureClientsRejected, exp_alerts: []}
      - {eval_time: 2m, alertname: TenureClientsDropped, exp_alerts: []}
      - {eval_time: 2m, alertname: TenureRedisReplicaDropped, exp_alerts: []}
      - {eval_time: 2m, alertname: TenureLogLinesDropped, exp_alerts: []}

  - name: a long apply
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_apply_seconds{job="db", instance="n1"}', values: 0.9 0 20 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="TenureLongApply", job="db", instance="n1"}', value: 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: TenureLongApply, exp_alerts: []}

  - name: the data grows, in a store, a cache and a cluster without a limit
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_data_bytes{job="db", instance="n1"}', values: 79x9 85x10}
      - {series: 'tenure_maxmemory_bytes{job="db", instance="n1"}', values: 100x20}
      - {series: 'tenure_maxmemory_evicts{job="db", instance="n1"}', values: 0x20}
      - {series: 'tenure_data_bytes{job="cache", instance="n1"}', values: 100x9 103x10}
      - {series: 'tenure_maxmemory_bytes{job="cache", instance="n1"}', values: 100x20}
      - {series: 'tenure_maxmemory_evicts{job="cache", instance="n1"}', values: 1x20}
      - {series: 'tenure_data_bytes{job="unlimited", instance="n1"}', values: 500x20}
      - {series: 'tenure_maxmemory_bytes{job="unlimited", instance="n1"}', values: 0x20}
      - {series: 'tenure_maxmemory_evicts{job="unlimited", instance="n1"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TenureMemoryHigh", job="db"}', value: 1}
          - {labels: '{alertname="TenureNothingToEvict", job="cache"}', value: 1}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenureMemoryHigh, exp_alerts: []}
      - {eval_time: 9m, alertname: TenureNothingToEvict, exp_alerts: []}

  - name: expiry falls behind, and a feed fills
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_ready{job="db", instance="n1"}', values: 1x20}
      - {series: 'tenure_expiry_lag_seconds{job="db", instance="n1"}', values: 4x4 30 0 9x9}
      - {series: 'tenure_feed_held_expiries{job="db", instance="n1"}', values: 0 7x3 0 7x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TenureExpiryLate", job="db"}', value: 1}
          - {labels: '{alertname="TenureFeedFull", job="db"}', value: 1}
    alert_rule_test:
      - {eval_time: 6m, alertname: TenureExpiryLate, exp_alerts: []}
      - {eval_time: 9m, alertname: TenureFeedFull, exp_alerts: []}

  - name: one move passes quickly beside a node that is cut off, and later ones stop
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_ready{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_build_info{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_ready{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_build_info{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_ready{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_shard_move_stage{job="s1", instance="cut-off", shard="s1", sharded_cluster="x", stage="frozen"}', values: 1x30}
      - {series: 'tenure_ready{job="s1", instance="cut-off"}', values: 0x8 stale}
      - {series: 'tenure_shard_move_stage{job="s1", instance="n1", shard="s1", sharded_cluster="x", stage="frozen"}', values: 0 1 0x28}
      - {series: 'tenure_shard_move_stage{job="s2", instance="n2", shard="s2", sharded_cluster="x", stage="released"}', values: 0x9 1x20}
      - {series: 'tenure_shard_prepared{job="s3", instance="n3", shard="s3", sharded_cluster="x"}', values: 0x9 1x20}
      - {series: 'tenure_shard_move_held_up{job="s1", instance="n1", shard="s1", sharded_cluster="x"}', values: 0 1 1 0x6 1x5 0 1x14}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TenureSlotsUnserved", job="s2", shard="s2"}', value: 1}
          - {labels: '{alertname="TenureSlotsUnserved", job="s3", shard="s3"}', value: 1}
          - {labels: '{alertname="TenureMoveStuck", job="s1", shard="s1"}', value: 1}
    alert_rule_test:
      - {eval_time: 8m, alertname: TenureSlotsUnserved, exp_alerts: []}
      - {eval_time: 8m, alertname: TenureMoveStuck, exp_alerts: []}

  - name: the outboxes of s1 drain, those of s2 do not, and of those of s3 only one does
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_ready{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_build_info{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_ready{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_build_info{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_ready{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_shard_info{job="s1", instance="n1", shard="s1", sharded_cluster="x"}', values: 1x30}
      - {series: 'tenure_shard_info{job="s2", instance="n2", shard="s2", sharded_cluster="x"}', values: 1x30}
      - {series: 'tenure_shard_info{job="s3", instance="n3", shard="s3", sharded_cluster="x"}', values: 1x30}
      - {series: 'tenure_feed_held_expiries{job="s1", instance="n1"}', values: 5 3 8 2 9 4 6 1 7 3 8 2 9}
      - {series: 'tenure_feed_held_expiries{job="s2", instance="n2"}', values: 0x3 1+1x9}
      - {series: 'tenure_feed_held_expiries{job="s3", instance="n3"}', values: 0x3 2000 1990 3000 2990 4000 3990 5000 4990 6000}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="TenureOutboxStuck", job="s2", shard="s2"}', value: 1}
          - {labels: '{alertname="TenureOutboxStuck", job="s3", shard="s3"}', value: 1}
    alert_rule_test:
      - {eval_time: 8m, alertname: TenureOutboxStuck, exp_alerts: []}
      - {eval_time: 12m, alertname: TenureFeedFull, exp_alerts: []}

  - name: a shard misses a change, beside another sharded cluster
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_ready{job="s1", instance="n1"}', values: 1x30}
      - {series: 'tenure_build_info{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_ready{job="s2", instance="n2"}', values: 1x30}
      - {series: 'tenure_build_info{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_ready{job="s3", instance="n3"}', values: 1x30}
      - {series: 'tenure_shard_revision{job="s1", instance="n1", shard="s1", sharded_cluster="x"}', values: 4 5x8 6x20}
      - {series: 'tenure_shard_revision{job="s2", instance="n2", shard="s2", sharded_cluster="x"}', values: 4x2 5x27}
      - {series: 'tenure_shard_revision{job="s3", instance="n3", shard="s3", sharded_cluster="y"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TenureShardBehind", job="s2", shard="s2", sharded_cluster="x"}', value: 1}
    alert_rule_test:
      - {eval_time: 9m, alertname: TenureShardBehind, exp_alerts: []}

  - name: a disk fills
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_disk_size_bytes{job="db", instance="n1"}', values: 1000x40}
      - {series: 'tenure_disk_min_free_bytes{job="db", instance="n1"}', values: 100x40}
      - {series: 'tenure_disk_free_bytes{job="db", instance="n1"}', values: 210x16 190x16 50x6}
      - {series: 'tenure_disk_low{job="db", instance="n1"}', values: 0x4 1 0x27 1x6}
      - {series: 'tenure_snapshot_failed{job="db", instance="n1"}', values: 0x4 1 0x27 1x6}
    promql_expr_test:
      - expr: *firing
        eval_time: 33m
        exp_samples:
          - {labels: '{alertname="TenureDiskFilling", job="db", instance="n1"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TenureDiskFilling", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureDiskLow", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureSnapshotFailed", job="db", instance="n1"}', value: 1}
    alert_rule_test:
      - {eval_time: 16m, alertname: TenureDiskFilling, exp_alerts: []}
      - {eval_time: 5m45s, alertname: TenureDiskLow, exp_alerts: []}
      - {eval_time: 5m45s, alertname: TenureSnapshotFailed, exp_alerts: []}

  - name: one disk is slow, and another stalls
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_disk_write_seconds{job="db", instance="n1"}', values: 0.2x20}
      - {series: 'tenure_disk_write_seconds{job="db", instance="n2"}', values: 0.001x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n1", le="0.256"}', values: 0+995x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n1", le="0.512"}', values: 0+995x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n1", le="1.024"}', values: 0+1000x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n1", le="+Inf"}', values: 0+1000x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n2", le="0.256"}', values: 0+950x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n2", le="0.512"}', values: 0+950x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n2", le="1.024"}', values: 0+1000x20}
      - {series: 'tenure_log_sync_duration_seconds_bucket{job="db", instance="n2", le="+Inf"}', values: 0+1000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="TenureDiskSlow", job="db", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureSyncsStall", job="db", instance="n2"}', value: 1}
    alert_rule_test:
      - {eval_time: 4m, alertname: TenureDiskSlow, exp_alerts: []}
      - {eval_time: 9m, alertname: TenureSyncsStall, exp_alerts: []}

  - name: certificates near their ends, which are 30 min beyond one day and beyond 14 days
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_certificate_expiry_timestamp_seconds{job="db", instance="n1", certificate="peer-ca"}', values: 1211400x60}
      - {series: 'tenure_certificate_expiry_timestamp_seconds{job="db", instance="n1", certificate="tls-cert"}', values: _x20 88200x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="TenureCertificateExpiresSoon", job="db", certificate="peer-ca", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureCertificateExpiresSoon", job="db", certificate="tls-cert", instance="n1"}', value: 1}
          - {labels: '{alertname="TenureCertificateExpiring", job="db", certificate="tls-cert", instance="n1"}', value: 1}
    alert_rule_test:
      - {eval_time: 19m, alertname: TenureCertificateExpiresSoon, exp_alerts: []}
      - {eval_time: 29m, alertname: TenureCertificateExpiring, exp_alerts: []}

  - name: a file is wrong for a moment, and then for good
    interval: 1m
    input_series:
      - {series: 'tenure_build_info{job="db", instance="n1"}', values: 1x200}
      - {series: 'tenure_reload_failed{job="db", instance="n1", file="tls-cert"}', values: 0 1 0x4 1x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="TenureReloadFailed", job="db", file="tls-cert", instance="n1"}', value: 1}
    alert_rule_test:
      - {eval_time: 6m, alertname: TenureReloadFailed, exp_alerts: []}
