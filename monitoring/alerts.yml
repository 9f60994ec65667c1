# Prometheus alert rules. They take one job to be one cluster, with its ResourceManagers and NodeManagers.
groups:
  - name: bobbin
    rules:
      - alert: YarnNoActiveResourceManager
        expr: max by (job) (last_over_time(yarn_resourcemanager_active[1d])) unless on (job) (yarn_resourcemanager_active == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no active ResourceManager, so no application can start or grow."
      - alert: YarnTwoActiveResourceManagers
        expr: sum by (job) (yarn_resourcemanager_active) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} ResourceManagers of {{ $labels.job }} say that they are active."
      - alert: YarnNodesOut
        expr: sum by (job) (yarn_nodes{state=~"unhealthy|lost"}) / sum by (job) (yarn_nodes{state=~"running|unhealthy|lost"}) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes are unhealthy or lost. /cluster/nodes gives each cause."
      - alert: YarnNodeUnhealthy
        expr: yarn_node_healthy == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is unhealthy and runs nothing. Its /ws/v1/node/info says why."
      - alert: YarnNodeUnregistered
        expr: yarn_node_registered == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not registered with a ResourceManager."
      - alert: YarnNodeFolderBad
        expr: yarn_node_bad_folders > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.kind }} folders of {{ $labels.instance }} are full or have failed."
      - alert: YarnQueueStarved
        expr: >-
          yarn_queue_pending{resource="memory"} > 0
          and on (job, queue) (yarn_queue_leaf == 1)
          and on (job, queue) (sum by (job, queue) (increase(yarn_queue_containers_granted_total[15m])) == 0)
          and (yarn_queue_allocated < 0.5 * yarn_queue_guaranteed or yarn_queue_allocated == 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} waits far below its guarantee and gets nothing. `bobbin why` gives the reason."
      - alert: YarnMastersAtTheirLimit
        expr: >-
          yarn_queue_masters{resource="memory"} >= 0.9 * (yarn_queue_masters_limit > 0)
          and on (job, queue) (yarn_queue_applications{state="pending"} > 0)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Applications wait in {{ $labels.queue }}, whose masters hold all that they may."
      - alert: YarnApplicationsFailing
        expr: >-
          sum by (job) (increase(yarn_queue_applications_ended_total{queue="root",state="failed"}[30m]))
          > 5 + 0.25 * sum by (job) (increase(yarn_queue_applications_ended_total{queue="root"}[30m]))
        labels: {severity: warning}
        annotations:
          summary: "More than a quarter of the applications that ended in the last half hour failed."
      - alert: YarnRPCSlow
        expr: >-
          (rate(yarn_rpc_queue_seconds_total{port=~"scheduler|tracker"}[5m]) + rate(yarn_rpc_processing_seconds_total[5m]))
          / rate(yarn_rpc_calls_total[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls to the {{ $labels.port }} port of {{ $labels.instance }} take {{ $value | humanizeDuration }} on average."
      - alert: YarnDaemonShortOfFiles
        expr: process_open_fds > 0.8 * process_max_fds and on (job, instance) yarn_rpc_connections
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} files open, near its limit."
