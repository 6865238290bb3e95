import { expect, test } from 'bun:test';
import { mergePodTemplate } from '../../../src/kube/pod-template.ts';
import { parseQuantity } from '../../../src/kube/quantity.ts';
import type { PodTemplate } from '../../../src/kube/resources/pod.ts';

test.each([
  ['700m', 0.7],
  ['16Gi', 16 * 2 ** 30],
  ['1.5Ki', 1536],
  ['1e3', 1000],
  ['1E-2', 0.01],
  ['2E', 2e18],
  ['129M', 129e6],
  ['.5', 0.5],
  [4, 4],
  ['1K', undefined],
  ['16GB', undefined],
  ['', undefined],
  [undefined, undefined],
])('the quantity %p is %p', (quantity, amount) => {
  expect(parseQuantity(quantity)).toBe(amount);
});

test('a pod template is merged by name, by path or by appending, and the base is left alone', () => {
  const base: PodTemplate = {
    metadata: { labels: { app: 'job' } },
    spec: {
      containers: [
        {
          name: 'job',
          image: 'debian',
          env: [{ name: 'A', value: '1' }],
          resources: { limits: { memory: '1Gi' } },
          volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
        },
      ],
      volumes: [{ name: 'scratch', emptyDir: {} }],
      tolerations: [{ key: 'gpu' }],
    },
  };
  const original = structuredClone(base);
  const env = [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } }];
  const volumes = [{ name: 'scratch', persistentVolumeClaim: { claimName: 'fast' } }];
  const volumeMounts = [
    { name: 'scratch', mountPath: '/scratch', readOnly: true },
    { name: 'scratch', mountPath: '/tmp' },
  ];
  const sidecar = { name: 'network', image: 'daemon' };
  const merged = mergePodTemplate(base, {
    metadata: { labels: { team: 'ml' } },
    spec: {
      containers: [sidecar, { name: 'job', env, volumeMounts, resources: { limits: { 'rdma/ib': '1' } } }],
      volumes,
      tolerations: [{ key: 'spot' }],
    },
  });
  const resources = { limits: { memory: '1Gi', 'rdma/ib': '1' } };
  expect(merged).toEqual({
    metadata: { labels: { app: 'job', team: 'ml' } },
    spec: {
      containers: [{ name: 'job', image: 'debian', env, volumeMounts, resources }, sidecar],
      volumes,
      tolerations: [{ key: 'gpu' }, { key: 'spot' }],
    },
  });
  expect(base).toEqual(original);
});
