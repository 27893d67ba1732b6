rule_files: [alerts.yaml]
tests:
  - name: a standby, a brief repair and a drain that goes on are quiet
    interval: 1m
    input_series:
      - {series: 'stormbridge_last_round_age_seconds{instance="leader"}', values: 5x30}
      - {series: 'stormbridge_last_round_age_seconds{instance="standby"}', values: 100+60x30}
      - {series: 'stormbridge_unplaced_executors{topology="orders"}', values: 0x18 4 4 0x10}
      - {series: 'stormbridge_closed_host_workers{host="b",state="draining"}', values: 30-1x30}
      - {series: 'stormbridge_restarts_total{reason="drain"}', values: 0+5x30}
      - {series: stormbridge_workers, values: 10x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: []}
  - name: each fires
    interval: 1m
    input_series:
      - {series: stormbridge_last_round_age_seconds, values: 5+60x30}
      - {series: 'stormbridge_unplaced_executors{topology="orders"}', values: 4x30}
      - {series: 'stormbridge_closed_host_workers{host="b",state="draining"}', values: 2x30}
      - {series: 'stormbridge_restarts_total{reason="gain"}', values: 0+5x30}
      - {series: stormbridge_workers, values: 10x30}
      - {series: 'stormbridge_move_step_age_seconds{topology="orders",step="resuming"}', values: 0+60x30}
      - {series: stormbridge_rejected_plans_total, values: 0x15 1x15}
      - {series: 'stormbridge_backup_warning{topology="orders",reason="copies_lost"}', values: 1x30}
    promql_expr_test:
      - {expr: 'count(count by (alertname) (ALERTS{alertstate="firing"}))', eval_time: 20m, exp_samples: [{labels: "{}", value: 7}]}
  - name: a daemon that is down
    interval: 1m
    input_series: [{series: 'up{job="stormbridge"}', values: 0x10}]
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing",alertname="StormbridgeInFallback"})', eval_time: 5m, exp_samples: [{labels: "{}", value: 1}]}
