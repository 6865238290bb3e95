# Prometheus's alert rules for sluice. They need no particular job name, and each alert has the label `cluster`.
groups:
  - name: sluice
    rules:
      - alert: SluiceControllerDown
        expr: max by (cluster) (max_over_time(sluice_build_info[1d])) unless on (cluster) sluice_build_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The controller of {{ $labels.cluster }} does not answer: run sluice doctor"

      - alert: SluiceControllerRestarting
        expr: >-
          count by (cluster) (count_over_time(
            count_values by (cluster) ("start", process_start_time_seconds and on (job, instance) sluice_build_info)[30m:1m]
          )) > 4
        labels: {severity: warning}
        annotations:
          summary: "The controller of {{ $labels.cluster }} keeps restarting: see its log"

      - alert: SluiceNodeDown
        expr: max by (cluster, node) (sluice_node_out_of_service{state="down"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} of {{ $labels.cluster }} is down"

      - alert: SluiceNodeDrained
        expr: max by (cluster, node) (sluice_node_out_of_service{state="drain"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} of {{ $labels.cluster }} has been drained for an hour: see sinfo -R"

      - alert: SluiceNoNodeInService
        expr: count by (cluster) (sluice_node_out_of_service) == sum by (cluster) (sluice_nodes)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.cluster }} takes jobs: see sinfo -R"

      - alert: SluiceHealthCheckFailsEverywhere
        expr: max by (cluster) (sluice_health_alarms) > 0
        labels: {severity: critical}
        annotations:
          summary: "A health check fails on all nodes of {{ $labels.cluster }}: see sluice health"

      - alert: SluiceQueueStalled
        expr: >-
          max by (cluster) (sluice_queue_front_wait_seconds) > 1800
          and sum by (cluster) (sluice_jobs{state="running"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Jobs wait on {{ $labels.cluster }}, and none runs: see sluice job why"

      - alert: SluiceJobsLosingNodes
        expr: sum by (cluster) (increase(sluice_jobs_ended_total{state="node_fail"}[30m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Jobs on {{ $labels.cluster }} keep ending as NODE_FAIL"

      - alert: SluiceGpusIdle
        expr: sum by (cluster) (sluice_gpus_used) / sum by (cluster) (sluice_gpus_measured) < 0.1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Jobs on {{ $labels.cluster }} use less than a tenth of the GPUs that they hold"

      - alert: SluiceSchedulerSlow
        expr: histogram_quantile(0.9, sum by (cluster, le) (rate(sluice_scheduler_pass_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Scheduling passes on {{ $labels.cluster }} take more than a second"

      - alert: SluiceStateDiskFilling
        expr: >-
          min by (cluster) (sluice_state_free_bytes / sluice_state_size_bytes) < 0.1
          and min by (cluster) (sluice_state_free_bytes) < 5e9
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The disk with the job database of {{ $labels.cluster }} is nearly full"

      - alert: SluiceSyslogFailing
        expr: min by (cluster) (sluice_syslog_up) == 0 or sum by (cluster) (increase(sluice_syslog_dropped_total[30m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The log of {{ $labels.cluster }} does not reach the syslog server"
