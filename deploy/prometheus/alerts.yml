# Alert rules for a Mnemolog cluster. Add this file to `rule_files`, and scrape every server and worker.
# They group by `ledger`, a label to set on the targets if one Prometheus watches several ledgers.
groups:
  - name: mnemolog
    rules:
      - alert: MnemologLag
        expr: max by (ledger, partition) (mnemolog_lag_records) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1,000 records wait to be folded. Add a worker, or a partition.

      - alert: MnemologFoldStopped
        expr: max by (ledger) (mnemolog_stopped) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The workers take no writes. `mnemolog status` says why.

      - alert: MnemologFoldStalled
        expr: max by (ledger) (mnemolog_fold_stalled_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Records wait, and a worker folds none of them. Read its log.

      # The servers' lag shows that there is a cluster, even when no worker is left to be scraped.
      - alert: MnemologNoWorker
        expr: >-
          (group by (ledger) (mnemolog_lag_records) or group by (ledger) (mnemolog_worker_ready))
          unless group by (ledger) (mnemolog_worker_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is ready, so nothing is folded.

      - alert: MnemologUnsafeTopic
        expr: max by (ledger) (mnemolog_unsafe_topic_settings) > 0
        labels: {severity: critical}
        annotations:
          summary: The topic would drop events. The workers' log has the command that fixes it.

      - alert: MnemologOpenErasure
        expr: max by (ledger) (mnemolog_oldest_open_erasure_seconds) > 24 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An erasure has been incomplete for over a day. Its certificate says what it waits for.

      - alert: MnemologTimersLate
        expr: max by (ledger) (mnemolog_timer_delay_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A deadline or a retention rule is overdue.

      - alert: MnemologProcessorsBehind
        expr: max by (ledger) (mnemolog_unjudged_memories) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The stream processors are behind, so outdated memories may be served.
