# Prometheus rules for allotter. docs/operations.md says what to do about each.
groups:
  - name: allotter
    rules:
      - alert: AllotterNoAllocator
        expr: absent(allotter_pool_role)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No allocator reports any pool.

      # An allocator that Kafka does not answer keeps its role and reports no lag, so only this rule tells.
      - alert: AllotterNoAllocatorReady
        expr: max(allotter_ready{service="allocator"}) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No allocator is ready, as when Kafka is frozen or away. Their /readyz says why.

      - alert: AllotterNoProjector
        expr: absent(allotter_ready{service="projector"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No projector reports, so every view is going stale.

      - alert: AllotterNoGateway
        expr: absent(allotter_gateway_streams)
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No gateway reports, so tenants can neither submit nor renew their leases.

      - alert: AllotterProcessDown
        expr: up == 0 and on (job, instance) (last_over_time(allotter_ready[1d]) or last_over_time(allotter_gateway_streams[1d]))
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} does not answer."

      - alert: AllotterPoolHasNoOwner
        expr: sum by (pool) (allotter_pool_role{role="owner"}) == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Nothing decides the commands of pool {{ $labels.pool }}."

      - alert: AllotterPoolStopped
        expr: max by (pool) (allotter_pool_role{role="stopped"}) == 1
        labels: {severity: page}
        annotations:
          summary: "The log of pool {{ $labels.pool }} cannot be trusted. The allocator's /readyz says why."

      - alert: AllotterPoolStuck
        expr: max by (pool) (allotter_busy_seconds) > 120
        labels: {severity: page}
        annotations:
          summary: "One command has held up pool {{ $labels.pool }} for minutes."

      - alert: AllotterNoStandby
        expr: sum by (pool) (allotter_pool_role{role="standby"}) == 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Pool {{ $labels.pool }} has no warm standby."

      - alert: AllotterSlowDecisions
        expr: histogram_quantile(0.99, sum by (pool, le) (rate(allotter_decision_latency_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Commands of pool {{ $labels.pool }} wait over a second for their decisions."

      - alert: AllotterCommandsPileUp
        expr: max by (pool) (allotter_command_lag) > 50000
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Pool {{ $labels.pool }} is {{ $value }} commands behind."

      - alert: AllotterCoreRaised
        expr: sum by (pool) (increase(allotter_pool_faults_total{cause="core"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "A command of pool {{ $labels.pool }} was rejected with internal_error."

      - alert: AllotterKeepsStartingOver
        expr: sum by (pool) (increase(allotter_pool_faults_total{cause=~"kafka|unexpected"}[15m])) > 10
        labels: {severity: ticket}
        annotations:
          summary: "Allocators keep rebuilding pool {{ $labels.pool }}."

      - alert: AllotterSnapshotsFail
        expr: sum by (pool) (increase(allotter_snapshots_total{outcome="failed"}[1h])) > 2
        labels: {severity: ticket}
        annotations:
          summary: "Snapshots of pool {{ $labels.pool }} fail, so restarts get slower."

      - alert: AllotterBacklogNearLimit
        expr: max by (pool) (allotter_waiting_requests) > 800000
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Pool {{ $labels.pool }} will soon refuse to queue requests."

      - alert: AllotterNearlyFull
        expr: allotter_used / allotter_capacity > 0.95
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Pool {{ $labels.pool }} has used over 95% of its {{ $labels.resource }}."

      - alert: AllotterViewsStale
        expr: min by (pool) (allotter_view_age_seconds) > 30
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "The views of pool {{ $labels.pool }} are behind. Allocation is not affected."

      - alert: AllotterGatewayErrors
        expr: sum(rate(allotter_gateway_requests_total{status=~"5.."}[5m])) > 0.1
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The gateway answers with server errors.

      - alert: AllotterGatewayFileFaulty
        expr: allotter_gateway_faulty_file == 1
        for: 1m
        labels: {severity: ticket}
        annotations:
          summary: "A gateway cannot load its changed {{ $labels.file }}, and keeps the old. Its log says why."
