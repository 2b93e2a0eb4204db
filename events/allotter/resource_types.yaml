# The types that every pool starts with, in the form that `pool.configure` takes.
cpu: {aliases: [cpus, vcores, VCPU]}
memory: {unit: Mi, aliases: [mem, memory-mb, MEMORY_MB]}
disk: {unit: Mi}
gpu: {device: gpu, aliases: [gpus, yarn.io/gpu, nvidia.com/gpu, PGPU, CUSTOM_ACCELERATOR_GPU]}
gpu_memory: {device: gpu, unit: Mi}
vgpu: {aliases: [VGPU]}
fpga: {device: fpga, aliases: [yarn.io/fpga, FPGA, CUSTOM_ACCELERATOR_FPGA]}
fpga_region: {device: fpga_region, aliases: [FPGA_REGION]}
ports: {kind: range}
