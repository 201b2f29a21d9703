# The tests of alerts.yaml that span days, and so evaluate the rules less often. alerts_test.yaml has the others.
rule_files: [alerts.yaml]
evaluation_interval: 5m

tests:
  - name: a dead cluster keeps alerting, but a retired one stops after a day
    interval: 5m
    input_series:
      - {series: 'up{job="dead", instance="n1"}', values: 1 0x600}
      - {series: 'tenure_build_info{job="dead", instance="n1"}', values: 1 stale}
      - {series: 'up{job="retired", instance="n1"}', values: 1 stale}
      - {series: 'tenure_build_info{job="retired", instance="n1"}', values: 1 stale}
    promql_expr_test:
      - expr: &down count by (job) (ALERTS{alertname="TenureClusterDown", alertstate="firing"})
        eval_time: 23h
        exp_samples:
          - {labels: '{job="dead"}', value: 1}
          - {labels: '{job="retired"}', value: 1}
      - expr: *down
        eval_time: 49h
        exp_samples:
          - {labels: '{job="dead"}', value: 1}
