# For one installation, scraped as job="patsift". critical: work has stopped. warning: it can wait for morning.
groups:
  - name: patsift
    rules:
      - alert: PatsiftServerDown
        # Also an index that refuses writes, and a queue with no leader.
        expr: max by (server) (patsift_server_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No patsift process can use the {{ $labels.server }}.
          runbook: docs/runbook.md#patsiftserverdown

      - alert: PatsiftProcessDown
        # A process that is gone reports nothing, so each kind is asked for by name.
        expr: |
          (
            max by (process) (patsift_process_ready) == 0
            or absent(patsift_process_ready{process="intake"})
            or absent(patsift_process_ready{process="worker"})
            or absent(patsift_process_ready{process="keeper"})
          )
          unless on () max by (server) (patsift_server_up) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.process }} is ready.
          runbook: docs/runbook.md#patsiftprocessdown

      - alert: PatsiftIntakeStalled
        expr: |
          max(patsift_queue_depth{queue="intake"}) > 0
          unless sum(rate(patsift_events_received_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} events wait, and intake takes none.'
          runbook: docs/runbook.md#patsiftintakestalled

      - alert: PatsiftWorkStalled
        # Intake counts invalid events as dead, which is no sign of a working worker.
        expr: |
          max(patsift_queue_depth{queue="work"}) > 0
          unless sum(rate(patsift_filings_total{outcome!="dead"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} batches wait, and none is being indexed.'
          runbook: docs/runbook.md#patsiftworkstalled

      - alert: PatsiftFilingsFailing
        expr: sum by (reason) (increase(patsift_dead_letters_total{reason!="invalid"}[30m])) > 5
        labels: {severity: critical}
        annotations:
          summary: Valid filings keep going to the dead queue as {{ $labels.reason }}.
          runbook: docs/runbook.md#patsiftfilingsfailing

      - alert: PatsiftDeadLetters
        # Listing the letters holds them for a moment, which must not clear the alert.
        expr: max(max_over_time(patsift_queue_depth{queue="dead"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Dead letters, which are not in the index: {{ $value }}.'
          runbook: docs/runbook.md#patsiftdeadletters

      - alert: PatsiftResultsLate
        expr: histogram_quantile(0.95, sum by (le) (rate(patsift_publish_to_index_seconds_bucket[10m]))) > 900
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: More than one filing in twenty takes over 15 minutes to reach the index.
          runbook: docs/runbook.md#patsiftresultslate

      - alert: PatsiftInstanceDown
        # When none of a kind is ready, or none reaches a server, the alerts above say so.
        expr: |
          max by (instance) (
            up{job="patsift"} == 0
            or (patsift_process_ready == 0 and on (process) patsift_process_ready == 1)
            or (patsift_server_up == 0 and on (server) patsift_server_up == 1)
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} does not answer or cannot work.'
          runbook: docs/runbook.md#patsiftinstancedown

      - alert: PatsiftModelMismatch
        expr: sum(rate(patsift_retries_total{cause="mismatch"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A worker returns its batches, because its models do not load or do not fit the index.
          runbook: docs/runbook.md#patsiftmodelmismatch

      - alert: PatsiftProcessRestarting
        # One event that crashes the worker costs four restarts, and has its own alert.
        expr: sum by (process) (increase(patsift_process_restarts_total[30m])) > 6
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.process }} keeps dying.
          runbook: docs/runbook.md#patsiftprocessrestarting

      - alert: PatsiftUpkeepStalled
        expr: |
          time() - max by (task) (patsift_upkeep_last_success_timestamp_seconds) > 900
          unless on () max(patsift_server_up{server="index"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The background task {{ $labels.task }} has finished no step for a long time.
          runbook: docs/runbook.md#patsiftupkeepstalled

      - alert: PatsiftBacklogGrowing
        # A large backlog that shrinks, as after a load, needs nobody.
        expr: |
          max by (task) (patsift_upkeep_backlog) > 1000
          and max by (task) (patsift_upkeep_backlog) >= max by (task) (max_over_time(patsift_upkeep_backlog[5m] offset 30m))
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} filings wait for the background task {{ $labels.task }}, and their number does not fall.'
          runbook: docs/runbook.md#patsiftbackloggrowing
