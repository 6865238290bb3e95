// Programs that print what NVIDIA's and PyTorch's do, for machines without a GPU. The figures are made up.

/** The summary of nccl-tests, after one row of its table. */
export function ncclOutput(wrong: number | string, bandwidth: number | string): string {
  return `#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
     1048576        262144     float     sum      -1    104.9   10.00   17.50      0    104.9   10.00   17.50      0
# Out of bounds values : ${wrong} ${wrong === 0 ? 'OK' : 'FAILED'}
# Avg bus bandwidth    : ${bandwidth} 
#
`;
}

/** It is slow in any job that has the node in SLOW_NODE. */
export const ALL_REDUCE_PERF = `#!/bin/sh
[ "$*" = '-b 1M -e 4G -f 2 -g 1' ] && [ -n "$PMI_FD" ] || exit 9
[ "$SLURM_PROCID" = 0 ] || exit 0
echo "# $SLURM_NTASKS ranks"
speed=310.5
scontrol show hostnames | grep -qx "\${SLOW_NODE-}" && speed=12.25
cat <<END
${ncclOutput(0, '$speed')}END
`;

/** The node in LOST_GPU_NODE has lost its second GPU. */
export const NVIDIA_SMI = `#!/bin/sh
[ "$1" = -L ] || exit 2
echo 'GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-00000000-0000-0000-0000-000000000000)'
[ "$SLURMD_NODENAME" = "\${LOST_GPU_NODE-}" ] && { echo 'Unable to determine the device handle for gpu 0000:BA:00.0: Unknown Error'; exit 15; }
echo 'GPU 1: NVIDIA H100 80GB HBM3 (UUID: GPU-00000000-0000-0000-0000-000000000001)'
`;

/** As much of the module `torch` as the check uses. The GPU in WRONG_GPU miscalculates. */
export const TORCH_MODULE = `import os, types
__version__ = "2.7.0+cu126"
version = types.SimpleNamespace(cuda="12.6")
cuda = types.SimpleNamespace(is_available=lambda: True, device_count=lambda: 2)
class Tensor:
    def __init__(self, value, device="cpu"): self.value, self.device = value, device
    def float(self): return self
    def cpu(self): return self.to("cpu")
    def to(self, device): return Tensor(self.value, device)
    def __matmul__(self, other): return Tensor(self.value * other.value + (self.device == os.environ.get("WRONG_GPU")))
def randint(low, high, shape): return Tensor(3)
def equal(a, b): return a.value == b.value
`;
