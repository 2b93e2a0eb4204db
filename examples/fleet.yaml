# A small fleet, and how its teams share it:  allotter publish examples/fleet.yaml --wait
- type: allotter.pool.configure
  data:
    queues:
      default: {}
      research:
        guarantee: {gpu: 12}
        queues:
          vision: {guarantee: {gpu: 2w}}
          speech: {guarantee: {gpu: 1w}}
      serving:
        guarantee: {gpu: 4}
        limit: {gpu: 8}
    profiles:
      notebook: {resources: {cpu: 2, memory: 8Gi, gpu: 0.25}}

- type: allotter.inventory.update
  data:
    name: a100-1
    resources: {cpu: 96, memory: 768Gi, gpu: 8, gpu_memory: 80Gi}
    labels: {rack: r1, model: A100}

- type: allotter.inventory.update
  data:
    name: a100-2
    resources: {cpu: 96, memory: 768Gi, gpu: 8, gpu_memory: 80Gi}
    labels: {rack: r1, model: A100}

- type: allotter.inventory.update
  data:
    name: t4-1
    resources: {cpu: 32, memory: 128Gi, gpu: 4, gpu_memory: 16Gi}
    labels: {rack: r2, model: T4}

- type: allotter.inventory.update
  data:
    name: cpu-1
    resources: {cpu: 64, memory: 256Gi, ports: "[31000-32000]"}
    traits: [AVX512]
    labels: {rack: r2}
