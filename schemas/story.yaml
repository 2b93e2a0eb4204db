# The source of examples/: every type of command, in an order that leads to every type of decision.
# The first event of each type becomes its example.
- type: allotter.pool.configure
  time: 2026-01-01T00:00:00Z
  data:
    resource_types: {licence: {}}
    queues:
      research: {guarantee: {gpu: "50%"}, limit: {gpu: 16}, max_priority: 100}
      batch: {guarantee: {gpu: 1w}}
    profiles: {notebook: {resources: {cpu: 2, gpu: 0.25}, lease: 1h}}
    policy: {grace: 30s, hold_after: 5m}
- {type: allotter.queue.configure, data: {name: batch, user_limit: {gpu: 4}}}
- type: allotter.inventory.update
  data: {name: n1, generation: 1, resources: {cpu: 32, memory: 128Gi, gpu: 2, gpu_memory: 16Gi}, labels: {rack: r1}}
- {type: allotter.inventory.update, data: {name: n2, ttl: 1m, resources: {cpu: 16, memory: 64Gi}}}
- {type: allotter.host.configure, data: {name: n2, labels: {team: ads}, traits: [SPOT]}}
- {type: allotter.reservation.create, data: {name: res-1, host: n2, role: ads, principal: ops, resources: {cpu: 2}}}
- {type: allotter.reservation.delete, data: {name: res-1}}

- type: allotter.allocation.request
  data: {name: job-1, queue: research, resources: {cpu: 2, gpu: 0.5}, lease: 1h, metadata: {image: jupyter}}
- type: allotter.allocation.adopt
  data: {name: old-1, queue: batch, members: [{host: n2, claims: [{provider: n2, resources: {cpu: 4}}]}]}
- {type: allotter.allocation.renew, data: {name: job-1}}
- {type: allotter.request.dry_run, data: {name: job-2, queue: research, resources: {gpu: 1}}}

# Both GPUs cannot be had while job-1 runs.
- {type: allotter.allocation.request, data: {name: train, queue: batch, resources: {gpu: 2}}}
- {type: allotter.allocation.request, data: {name: hurried, queue: batch, resources: {gpu: 2}, wait: false}}
- {type: allotter.request.explain, data: {name: train}}

# Time passes: n2 falls silent, and room is kept for train, until a drain takes that room away.
- {type: allotter.clock.tick, time: 2026-01-01T00:06:00Z, data: {}}
- {type: allotter.host.drain, data: {name: n1, deadline: 10m}}
- {type: allotter.host.resume, data: {name: n1}}

- {type: allotter.clock.tick, id: "fails:job-1", time: 2026-01-01T01:00:00Z, data: {}}

- {type: allotter.allocation.release, data: {name: job-1}}
- {type: allotter.inventory.remove, data: {name: n2}}
- {type: allotter.allocation.request, data: {name: typo, queue: batch, resources: {gpus_memory: 4Gi}}}

# A drain is due after the notice for a lapsed lease, so the deadline in force stays.
- {type: allotter.allocation.request, data: {name: brief, queue: batch, resources: {cpu: 1}, lease: 1m}}
- {type: allotter.host.drain, time: 2026-01-01T01:01:00Z, data: {name: n1, deadline: 1h}}

# `second` is granted as `first` ends, and the same command may not evict it: the turn of `urgent` is put off.
- {type: allotter.inventory.update, data: {name: n3, resources: {cpu: 4}}}
- {type: allotter.allocation.request, data: {name: first, queue: research, resources: {cpu: 4}, duration: 1m}}
- {type: allotter.allocation.request, data: {name: second, queue: research, resources: {cpu: 4}}}
- type: allotter.allocation.request
  time: 2026-01-01T01:02:00Z
  data: {name: urgent, queue: research, priority: 9, resources: {cpu: 4}}

# A booking moves when its host is drained, and is short once the next goes under maintenance.
- {type: allotter.inventory.update, data: {name: g1, resources: {gpu: 8}, taints: [paper]}}
- {type: allotter.inventory.update, data: {name: g2, resources: {gpu: 8}, labels: {rack: r2}, taints: [paper]}}
- type: allotter.booking.create
  data:
    name: paper
    queue: research
    resources: {gpu: 8}
    tolerates: [paper]
    starts_at: 2026-01-02T09:00:00Z
    ends_at: 2026-01-02T18:00:00Z
- {type: allotter.host.drain, data: {name: g1}}
- type: allotter.maintenance.create
  data: {name: rack-2, where: {labels: {rack: [r2]}}, starts_at: 2026-01-02T08:00:00Z, ends_at: 2026-01-02T12:00:00Z}
- {type: allotter.host.resume, data: {name: g1}}
- type: allotter.allocation.request
  data: {name: run-1, queue: research, booking: paper, resources: {gpu: 8}, tolerates: [paper]}
- {type: allotter.request.explain, data: {name: run-1}}
- {type: allotter.clock.tick, time: 2026-01-02T09:00:00Z, data: {}}
- {type: allotter.clock.tick, time: 2026-01-02T18:00:00Z, data: {}}
- type: allotter.booking.create
  data: {name: later, queue: batch, resources: {cpu: 1}, starts_at: 2026-02-01T00:00:00Z, ends_at: 2026-02-02T00:00:00Z}
- {type: allotter.booking.delete, data: {name: later}}
- type: allotter.maintenance.create
  data: {name: all, where: {}, starts_at: 2026-02-01T00:00:00Z, ends_at: 2026-02-02T00:00:00Z}
- {type: allotter.maintenance.delete, data: {name: all}}
