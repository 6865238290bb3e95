import { describe, expect, test } from 'bun:test';
import { KubernetesInventory } from '../../../src/engines/kubernetes/inventory.ts';
import { sizings, withGpuShare } from '../../../src/engines/kubernetes/sizing.ts';
import { kubeNode, kubernetesConfig } from '../../support/simulated-kubernetes.ts';

const gpuNode = kubeNode('gpu', {
  labels: { 'nvidia.com/gpu.product': 'NVIDIA-A100-SXM4-80GB', 'feature.sluice/fast': '' },
  allocatable: { cpu: '7910m', 'nvidia.com/gpu': '2' },
  spec: { taints: [{ key: 'nvidia.com/gpu', effect: 'NoSchedule' }] },
});
const tpuNode = kubeNode('a-tpu', { allocatable: { 'google.com/tpu': '4' } });

function inventory(nodes, file = '', localQueues: string[] = []) {
  return new KubernetesInventory(kubernetesConfig(file), nodes, localQueues);
}

describe('the inventory', () => {
  test("reads a node's size, GPUs and features", () => {
    expect(inventory([gpuNode]).nodes).toMatchObject([
      {
        cpus: 7,
        memory: 9000,
        gpus: [{ type: 'a100' }, { type: 'a100' }],
        features: ['fast', 'NVIDIA-A100-SXM4-80GB'],
      },
    ]);
  });

  test('takes a cordon for a drain, and a node that is not ready for down', () => {
    const { nodes } = inventory([
      kubeNode('a', { spec: { unschedulable: true } }),
      kubeNode('b', { ready: 'Unknown' }),
    ]);
    expect(nodes.map((node) => node.outage)).toMatchObject([
      { drain: true, down: false },
      { drain: false, down: true },
    ]);
  });

  test('gives a partition the nodes that its template selects and tolerates', () => {
    const reserved = kubeNode('reserved', {
      labels: { pool: 'x' },
      spec: { taints: [{ key: 'team', value: 'x', effect: 'NoSchedule' }] },
    });
    const template = '{spec: {nodeSelector: {pool: x}, tolerations: [{key: team, value: x}]}}';
    const file = `partitions: [{name: all}, {name: x, podTemplate: ${template}}]`;
    const { partitions } = inventory([kubeNode('plain'), reserved], file);
    expect(partitions.map((partition) => partition.nodes)).toEqual([['plain'], ['reserved']]);
  });

  test('makes a partition of each LocalQueue, unless the file has its own', () => {
    const queues = (file: string) => [...inventory([], file, ['team', 'default']).queues.values()];
    expect(queues('')).toMatchObject([
      { name: 'default', default: true, queue: 'default' },
      { name: 'team', default: false, queue: 'team' },
    ]);
    expect(queues('partitions: [{name: team}, {name: other}, {name: typo, queue: taem}]')).toMatchObject([
      { queue: 'team', isMissing: false },
      { queue: 'default', isMissing: false },
      { queue: 'taem', isMissing: true },
    ]);
  });
});

describe('sizing', () => {
  function sized(resources, nodes = [kubeNode('n1'), kubeNode('n2'), kubeNode('n3')], file = '') {
    const { queues, machines } = inventory(nodes, file);
    return sizings(resources, [...queues.values()][0], machines);
  }

  test('uses the fewest nodes, and sizes each pod for the largest share', () => {
    expect(sized({ tasks: 6, memory: { per: 'cpu', megabytes: 100 } })).toMatchObject([
      { shares: [{ tasks: 4 }, { tasks: 2 }], pod: { cpus: 4, memory: 400 } },
    ]);
  });

  test('offers the most nodes of a range first', () => {
    expect(sized({ minNodes: 1, maxNodes: 3 }).map(({ shares }) => shares.length)).toEqual([3, 2, 1]);
  });

  test('keeps jobs off the accelerators that they did not ask for', () => {
    const hosts = (gpus) => sized({ gpus }, [gpuNode, tpuNode])[0]?.candidates?.map((machine) => machine.name);
    expect([hosts(undefined), hosts({ perNode: 1 }), hosts({ type: 'tpu', perNode: 4 })]).toEqual([
      ['a-tpu'],
      ['gpu'],
      ['a-tpu'],
    ]);
  });

  test('needs no machines where an autoscaler adds them', () => {
    const request = { minNodes: 2, gpus: { perNode: 8 } };
    expect(sized(request)).toEqual([]);
    expect(sized(request, [], 'partitions: [{name: p, autoscale: true}]')).toMatchObject([
      { shares: [{ gpus: 8 }, { gpus: 8 }] },
    ]);
  });

  test('leaves room for daemon pods beside a job for the whole of a large node', () => {
    const { nodes } = inventory([kubeNode('large', { allocatable: { cpu: '207410m' } })]);
    expect(nodes).toMatchObject([{ cpus: 203 }]);
  });

  test('gives a GPU job its share of the node, unless it names its own', () => {
    const { nodes } = inventory([gpuNode]);
    const gpus = { perJob: 1 };
    expect(withGpuShare({ gpus }, nodes)).toMatchObject({ cpusPerGpu: 3, memory: { per: 'gpu', megabytes: 4500 } });
    expect(withGpuShare({ gpus, cpusPerTask: 1 }, nodes).cpusPerGpu).toBeUndefined();
  });
});
