# For promtool: each alert is silent at one time, and fires at a later one.
rule_files: [../../../../docs/alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="lockstep"}', values: '1 1 0x10'}
    alert_rule_test:
      - {alertname: LockstepDown, eval_time: 2m}
      - {alertname: LockstepDown, eval_time: 4m, exp_alerts: [exp_labels: {job: lockstep}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_votes_in_doubt{fleet="f",node="a"}', values: '0 0 1x10'}
    alert_rule_test:
      - {alertname: LockstepVoteInDoubt, eval_time: 2m}
      - {alertname: LockstepVoteInDoubt, eval_time: 4m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_committing_seconds{fleet="f"}', values: '0+60x10'}
    alert_rule_test:
      - {alertname: LockstepCommitStuck, eval_time: 5m}
      - {alertname: LockstepCommitStuck, eval_time: 6m, exp_alerts: [exp_labels: {fleet: f}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_state{fleet="f",node="a",state="down"}', values: '1x10'}
    alert_rule_test:
      - {alertname: LockstepNodeDown, eval_time: 1m}
      - {alertname: LockstepNodeDown, eval_time: 3m, exp_alerts: [exp_labels: {fleet: f, node: a, state: down}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_state{fleet="f",node="a",state="diverged"}', values: '_ _ 1x10'}
    alert_rule_test:
      - {alertname: LockstepNodeDiverged, eval_time: 1m}
      - {alertname: LockstepNodeDiverged, eval_time: 2m, exp_alerts: [exp_labels: {fleet: f, node: a, state: diverged}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_rivals{fleet="f",node="a"}', values: '0 0 1x10'}
    alert_rule_test:
      - {alertname: LockstepSecondDatabase, eval_time: 2m}
      - {alertname: LockstepSecondDatabase, eval_time: 4m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_lag{fleet="f",node="a"}', values: '1x40'}
    alert_rule_test:
      - {alertname: LockstepNodeLagging, eval_time: 29m}
      - {alertname: LockstepNodeLagging, eval_time: 31m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_tenants_left_out{fleet="f",node="a"}', values: '1x20'}
    alert_rule_test:
      - {alertname: LockstepTenantLeftOut, eval_time: 14m}
      - {alertname: LockstepTenantLeftOut, eval_time: 16m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_drift{fleet="f",node="a"}', values: '0 0 1x5'}
    alert_rule_test:
      - {alertname: LockstepDrift, eval_time: 1m}
      - {alertname: LockstepDrift, eval_time: 2m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_drift_overdue_seconds{fleet="f"}', values: '0+60x400'}
    alert_rule_test:
      - {alertname: LockstepDriftUnchecked, eval_time: 6h}
      - {alertname: LockstepDriftUnchecked, eval_time: 361m, exp_alerts: [exp_labels: {fleet: f}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_webhook_delay_seconds{job="lockstep"}', values: '0+60x20'}
    alert_rule_test:
      - {alertname: LockstepWebhookBehind, eval_time: 15m}
      - {alertname: LockstepWebhookBehind, eval_time: 16m, exp_alerts: [exp_labels: {job: lockstep}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_owed_cleanup{fleet="f",node="a"}', values: '1x20'}
    alert_rule_test:
      - {alertname: LockstepCleanupOwed, eval_time: 14m}
      - {alertname: LockstepCleanupOwed, eval_time: 16m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_sagas{fleet="f",state="held"}', values: '1x80'}
      - {series: 'lockstep_version{fleet="f"}', values: '1 2x80'}
    alert_rule_test:
      - {alertname: LockstepQueueWaiting, eval_time: 40m}
      - {alertname: LockstepQueueWaiting, eval_time: 70m, exp_alerts: [exp_labels: {fleet: f, state: held}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_trial_seconds{fleet="f"}', values: '86280+60x10'}
    alert_rule_test:
      - {alertname: LockstepTrialForgotten, eval_time: 2m}
      - {alertname: LockstepTrialForgotten, eval_time: 3m, exp_alerts: [exp_labels: {fleet: f}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_under_lock_seconds_bucket{fleet="f",le="5.0"}', values: '0+1x5 5x20'}
      - {series: 'lockstep_under_lock_seconds_bucket{fleet="f",le="10.0"}', values: '0+1x25'}
      - {series: 'lockstep_under_lock_seconds_bucket{fleet="f",le="+Inf"}', values: '0+1x25'}
    alert_rule_test:
      - {alertname: LockstepLongLocks, eval_time: 4m}
      - {alertname: LockstepLongLocks, eval_time: 20m, exp_alerts: [exp_labels: {fleet: f}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_behind{fleet="f",node="a"}', values: '0 0 1x20'}
    alert_rule_test:
      - {alertname: LockstepNodeBehind, eval_time: 16m}
      - {alertname: LockstepNodeBehind, eval_time: 18m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_node_gone{fleet="f",node="a"}', values: '0 0 1x20'}
    alert_rule_test:
      - {alertname: LockstepNodeGone, eval_time: 1m}
      - {alertname: LockstepNodeGone, eval_time: 2m, exp_alerts: [exp_labels: {fleet: f, node: a}]}
  - interval: 1m
    input_series:
      - {series: 'lockstep_discover_failing{fleet="f"}', values: '0 0 1x20'}
    alert_rule_test:
      - {alertname: LockstepDiscoverFailing, eval_time: 16m}
      - {alertname: LockstepDiscoverFailing, eval_time: 18m, exp_alerts: [exp_labels: {fleet: f}]}
