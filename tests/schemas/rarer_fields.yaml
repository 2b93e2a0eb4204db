# Leads to the fields of decisions that the story of the examples does not reach.
- type: allotter.pool.configure
  time: 2026-01-01T00:00:00Z
  data:
    resource_types: {serial_port: {kind: set}}
    queues: {default: {}, capped: {limit: {gpu: 1}, user_limit: {cpu: 1}}}
    profiles: {small: {resources: {cpu: 1}, max_concurrent: 1}}
    functions: {gzip: {}}
- type: allotter.inventory.update
  data:
    name: n1
    resources: {cpu: {total: 16, reserved: 2, ratio: 2, step: 1}, gpu: 2, ports: "[100-200]", serial_port: [a, b]}
    traits: [AVX512]
    reservations: [{role: ads, resources: {cpu: 4}}]
    children:
      - {name: card0, resources: {fpga: 1}, children: [{name: r0, resources: {fpga_region: 1}, function: other}]}
      - {name: card1, resources: {fpga: 1}, healthy: false}
- {type: allotter.inventory.update, data: {name: nfs, resources: {disk: 1Ti}, shared_with: {}}}
- {type: allotter.inventory.update, data: {name: nfs, resources: {disk: 1Ti}, shared_with: {}}}
- {type: allotter.reservation.create, data: {name: r, host: n1, role: ads/web, from_role: ads, resources: {cpu: 2}}}
- type: allotter.allocation.request
  data:
    name: everything
    role: ads/web
    duration: 1h
    lease: 1m
    resources: {cpu: 6, ports: 2, serial_port: [a], disk: 1Gi}
    groups: [{resources: {fpga_region: 1}, function: gzip}]
- {type: allotter.allocation.request, data: {name: p1, profile: small}}
- {type: allotter.allocation.request, data: {name: p2, profile: small, max_wait: 1s}}
- {type: allotter.allocation.request, data: {name: capped, queue: capped, resources: {gpu: 2}}}
- {type: allotter.allocation.request, data: {name: greedy, queue: capped, user: u, resources: {cpu: 2}}}
- {type: allotter.allocation.request, data: {name: never, resources: {cpu: 100}}}
- {type: allotter.allocation.request, data: {name: nowhere, resources: {cpu: 1}, where: {traits: [NONE]}}}
- {type: allotter.allocation.release, data: {name: never}}
- type: allotter.request.dry_run
  data: &either {name: low, alternatives: [{name: fpga, resources: {fpga: 2}}, {name: gpu, resources: {gpu: 2}}]}
- {type: allotter.allocation.request, data: *either}
- {type: allotter.request.dry_run, data: &high {name: high, priority: 5, resources: {gpu: 2}}}
- {type: allotter.allocation.request, data: *high}
- {type: allotter.request.dry_run, data: *high}
- {type: allotter.request.explain, data: {name: high}}
- {type: allotter.request.explain, data: {name: low}}
- {type: allotter.request.explain, data: {name: everything}}
- {type: allotter.host.drain, data: {name: n1/card0, deadline: 10m}}
- {type: allotter.allocation.renew, data: {name: everything}}
- {type: allotter.clock.tick, time: 2026-01-01T00:02:00Z, data: {}}
- {type: allotter.clock.tick, time: 2026-01-01T00:30:00Z, data: {}}
