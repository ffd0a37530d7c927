# promtool test rules alerts.test.yml
# Each check lists every alert that fires, so a false alarm fails too. Samples are a minute apart.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy, healthy installation
    interval: 1m
    input_series:
      - &intake {series: 'patsift_process_ready{instance="i", process="intake"}', values: 1+0x60}
      - &worker {series: 'patsift_process_ready{instance="w", process="worker"}', values: 1+0x60}
      - &keeper {series: 'patsift_process_ready{instance="k", process="keeper"}', values: 1+0x60}
      - {series: 'up{job="patsift", instance="w"}', values: 1+0x60}
      - {series: 'up{job="another", instance="x"}', values: 0+0x60}
      - {series: 'patsift_server_up{instance="w", server="index"}', values: 1+0x60}
      - {series: 'patsift_queue_depth{queue="intake"}', values: 3+0x60}
      - {series: 'patsift_queue_depth{queue="work"}', values: 9+0x60}
      - {series: 'patsift_queue_depth{queue="dead"}', values: 0+0x60}
      - {series: patsift_events_received_total, values: 0+600x60}
      - {series: 'patsift_filings_total{outcome="indexed"}', values: 0+600x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="900.0"}', values: 0+580x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="3600.0"}', values: 0+600x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="+Inf"}', values: 0+600x60}
      - {series: 'patsift_retries_total{cause="mismatch"}', values: 7+0x60}
      - {series: 'patsift_upkeep_last_success_timestamp_seconds{task="clusters"}', values: 0+60x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', exp_samples: []}

  - name: an idle installation
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_queue_depth{queue="intake"}', values: 0+0x60}
      - {series: 'patsift_queue_depth{queue="work"}', values: 0+0x60}
      - {series: 'patsift_filings_total{outcome="indexed"}', values: 5+0x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="3600.0"}', values: 5+0x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="+Inf"}', values: 5+0x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', exp_samples: []}

  - name: an index that is down or refuses writes raises one alert, and none for what follows from it
    interval: 1m
    input_series:
      - *intake
      - {series: 'patsift_process_ready{instance="w", process="worker"}', values: 0+0x60}
      - {series: 'patsift_process_ready{instance="k", process="keeper"}', values: 0+0x60}
      - {series: 'patsift_server_up{instance="w", server="broker"}', values: 1+0x60}
      - {series: 'patsift_server_up{instance="w", server="index"}', values: 0+0x60}
      - {series: 'patsift_server_up{instance="k", server="index"}', values: 0+0x60}
      - {series: 'patsift_upkeep_last_success_timestamp_seconds{task="clusters"}', values: 0+0x60}
    promql_expr_test:
      - eval_time: 4m
        expr: &firing count without (alertstate, severity) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 60m
        expr: *firing
        exp_samples: [{labels: '{alertname="PatsiftServerDown", server="index"}', value: 1}]
    alert_rule_test:
      - eval_time: 5m
        alertname: PatsiftServerDown
        exp_alerts:
          - exp_labels: {server: index, severity: critical}
            exp_annotations:
              summary: No patsift process can use the index.
              runbook: docs/runbook.md#patsiftserverdown

  - name: nothing is scraped at all
    interval: 1m
    input_series: []
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="PatsiftProcessDown", process="intake"}', value: 1}
          - {labels: '{alertname="PatsiftProcessDown", process="worker"}', value: 1}
          - {labels: '{alertname="PatsiftProcessDown", process="keeper"}', value: 1}

  - name: the only worker comes and goes, and is never ready
    interval: 1m
    input_series:
      - *intake
      - *keeper
      - {series: 'patsift_process_ready{instance="w", process="worker"}', values: 0 0 0 stale _ _ 0 0 stale _ 0 0}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples: [{labels: '{alertname="PatsiftProcessDown", process="worker"}', value: 1}]

  - name: three workers of four are unwell, each in its own way
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_server_up{instance="w", server="broker"}', values: 1+0x60}
      - {series: 'up{job="patsift", instance="silent"}', values: 0+0x60}
      - {series: 'patsift_process_ready{instance="loading", process="worker"}', values: 0+0x60}
      - {series: 'patsift_server_up{instance="cut-off", server="broker"}', values: 0+0x60}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - eval_time: 15m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="PatsiftInstanceDown", instance="silent"}', value: 1}
          - {labels: '{alertname="PatsiftInstanceDown", instance="loading"}', value: 1}
          - {labels: '{alertname="PatsiftInstanceDown", instance="cut-off"}', value: 1}

  - name: intake stops taking events after ten minutes
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_queue_depth{queue="intake"}', values: 40+0x60}
      - {series: patsift_events_received_total, values: 0+100x10 1000+0x49}
    promql_expr_test:
      - {eval_time: 20m, expr: *firing, exp_samples: []}
      - {eval_time: 26m, expr: *firing, exp_samples: [{labels: '{alertname="PatsiftIntakeStalled"}', value: 1}]}

  - name: nothing is indexed for half an hour, while intake turns invalid events away
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_queue_depth{queue="work"}', values: 40+0x60}
      - {series: 'patsift_filings_total{outcome="indexed"}', values: 9+0x30 9+100x29}
      - {series: 'patsift_filings_total{outcome="dead"}', values: 0+5x60}
      - {series: 'patsift_dead_letters_total{reason="invalid"}', values: 0+5x60}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="PatsiftWorkStalled"}', value: 1}]}
      - {eval_time: 33m, expr: *firing, exp_samples: []}

  - name: one event crashes the worker, and its letter is listed and later discarded
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_queue_depth{queue="dead"}', values: 0+0x9 1+0x9 0 1+0x9 0+0x29}
      - {series: 'patsift_dead_letters_total{reason="crashed"}', values: 0+0x9 1+0x50}
      - {series: 'patsift_process_restarts_total{process="worker"}', values: 0+0x5 1+1x3 4+0x50}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="PatsiftDeadLetters"}', value: 1}]}
      - {eval_time: 40m, expr: *firing, exp_samples: []}

  - name: filing after filing crashes the worker
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_dead_letters_total{reason="crashed"}', values: 0+1x60}
      - {series: 'patsift_process_restarts_total{process="worker"}', values: 0+4x60}
    promql_expr_test:
      - eval_time: 8m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="PatsiftFilingsFailing", reason="crashed"}', value: 1}
          - {labels: '{alertname="PatsiftProcessRestarting", process="worker"}', value: 1}

  - name: a tenth of the filings take over an hour, past the last bucket
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_publish_to_index_seconds_bucket{le="900.0"}', values: 0+90x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="3600.0"}', values: 0+90x60}
      - {series: 'patsift_publish_to_index_seconds_bucket{le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - {eval_time: 32m, expr: *firing, exp_samples: [{labels: '{alertname="PatsiftResultsLate"}', value: 1}]}

  - name: a worker keeps the old encoder after a reindex
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_retries_total{cause="mismatch"}', values: 0+10x60}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 17m, expr: *firing, exp_samples: [{labels: '{alertname="PatsiftModelMismatch"}', value: 1}]}

  - name: the keeper gets nothing done, while one worker of two refreshes results
    interval: 1m
    input_series:
      - *intake
      - *worker
      - *keeper
      - {series: 'patsift_upkeep_last_success_timestamp_seconds{instance="k", task="clusters"}', values: 0+0x60}
      - {series: 'patsift_upkeep_last_success_timestamp_seconds{instance="v", task="refresh"}', values: 0+0x60}
      - {series: 'patsift_upkeep_last_success_timestamp_seconds{instance="w", task="refresh"}', values: 0+60x60}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - eval_time: 32m
        expr: *firing
        exp_samples: [{labels: '{alertname="PatsiftUpkeepStalled", task="clusters"}', value: 1}]

  - name: the refresh falls behind, while the keeper works off a large load
    interval: 1m
    input_series:
      - {series: 'patsift_process_ready{instance="i", process="intake"}', values: 1+0x120}
      - {series: 'patsift_process_ready{instance="w", process="worker"}', values: 1+0x120}
      - {series: 'patsift_process_ready{instance="k", process="keeper"}', values: 1+0x120}
      - {series: 'patsift_upkeep_backlog{instance="w", task="refresh"}', values: 0+50x120}
      - {series: 'patsift_upkeep_backlog{instance="k", task="refresh"}', values: 0+50x120}
      - {series: 'patsift_upkeep_backlog{instance="k", task="clusters"}', values: 0+0x9 90000-500x110}
    promql_expr_test:
      - {eval_time: 85m, expr: *firing, exp_samples: []}
      - eval_time: 120m
        expr: *firing
        exp_samples: [{labels: '{alertname="PatsiftBacklogGrowing", task="refresh"}', value: 1}]
