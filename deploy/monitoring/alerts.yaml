# Alert rules for the daemons of one cluster, scraped as the job "stormbridge".
groups:
  - name: stormbridge
    rules:
      - alert: StormbridgeInFallback
        # A standby is never called, so it is the least age that counts.
        expr: |
          min(stormbridge_last_round_age_seconds) > 60
          or absent(stormbridge_last_round_age_seconds)
          or sum(increase(stormbridge_fallback_rounds_total[2m])) > 3
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Nimbus is scheduling without the daemon.
          action: Topologies still run and are repaired. nimbus.log says what is wrong with the daemon.
      - alert: StormbridgeUnplaced
        expr: sum by (topology) (stormbridge_unplaced_executors) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} executors of {{ $labels.topology }} have no slot."
          action: "`stormbridge explain` with its name says why, and what would make it fit."
      - alert: StormbridgeChurn
        expr: sum(increase(stormbridge_restarts_total{reason!~"drain|rebalance"}[1h])) > clamp_min(max(stormbridge_workers) / 2, 32)
        labels: {severity: warning}
        annotations:
          summary: Many healthy workers have been restarted within an hour.
          action: "`stormbridge history` shows why, and `stormbridge pause` stops the moves."
      - alert: StormbridgeDrainStuck
        expr: |
          stormbridge_closed_host_workers{state="draining"} > 0
          and on (host) stormbridge_closed_host_workers{state="draining"} >= on (host) min by (host) (stormbridge_closed_host_workers{state="draining"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: "No worker has left {{ $labels.host }} for 15 minutes."
          action: "`stormbridge explain` with its name says what the drain waits for."
      - alert: StormbridgeMoveStuck
        expr: stormbridge_move_step_age_seconds > 150
        labels: {severity: critical}
        annotations:
          summary: "The move of {{ $labels.topology }} is stuck at the step {{ $labels.step }}."
          action: Its spouts may be paused. See the daemon's log; `storm activate` ends the move.
      - alert: StormbridgePlanRejected
        expr: increase(stormbridge_rejected_plans_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The shim has refused a plan.
          action: Check that the jar and the daemon are of one release; else it is a bug.
      - alert: StormbridgeCopies
        expr: stormbridge_backup_warning{reason=~"copies_lost|no_holder"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Stateful tasks of {{ $labels.topology }} lack copies or holders, and may be waiting."
          action: "`stormbridge explain` with its name says which agents to start."
