# Prometheus rules. docs/guides/runbook.md has an entry for each.
groups:
  - name: lockstep
    rules:
      - alert: LockstepDown
        expr: up{job="lockstep"} == 0
        for: 1m
      - alert: LockstepVoteInDoubt
        expr: lockstep_votes_in_doubt > 0
        for: 30s
      - alert: LockstepCommitStuck
        expr: lockstep_committing_seconds > 300
      - alert: LockstepNodeDown
        expr: lockstep_node_state{state="down"} == 1
        for: 2m
      - alert: LockstepNodeDiverged
        expr: lockstep_node_state{state="diverged"} == 1
      - alert: LockstepSecondDatabase
        expr: lockstep_node_rivals > 0
        for: 1m
      - alert: LockstepNodeLagging
        expr: lockstep_node_lag > 0
        for: 30m
      - alert: LockstepNodeBehind
        expr: lockstep_node_behind == 1
        for: 15m
      - alert: LockstepNodeGone
        expr: lockstep_node_gone == 1
      - alert: LockstepDiscoverFailing
        expr: lockstep_discover_failing == 1
        for: 15m
      - alert: LockstepTenantLeftOut
        expr: lockstep_tenants_left_out > 0
        for: 15m
      - alert: LockstepDrift
        expr: lockstep_node_drift > 0
      - alert: LockstepDriftUnchecked
        expr: lockstep_drift_overdue_seconds > 21600
      - alert: LockstepWebhookBehind
        expr: lockstep_webhook_delay_seconds > 900
      - alert: LockstepCleanupOwed
        expr: lockstep_owed_cleanup > 0
        for: 15m
      - alert: LockstepQueueWaiting
        expr: lockstep_sagas{state=~"held|preparing"} > 0 and on (fleet) changes(lockstep_version[30m]) == 0
        for: 30m
      - alert: LockstepTrialForgotten
        expr: lockstep_trial_seconds > 86400
      - alert: LockstepLongLocks
        expr: histogram_quantile(0.9, increase(lockstep_under_lock_seconds_bucket[15m])) > 5
