import type { Storage } from '../../../core/storage.ts';
import type { Volume } from '../../../kube/resources/storage.ts';
import type { PodRequest } from '../user-pod.ts';

function volumeSource({ source, readOnly }: Storage): Omit<Volume, 'name'> {
  switch (source.kind) {
    case 'claim':
      return { persistentVolumeClaim: { claimName: source.claim, readOnly } };
    case 'nfs':
      return { nfs: { server: source.server, path: source.path, readOnly } };
    case 'host-path':
      return { hostPath: { path: source.path, type: 'Directory' } };
  }
}

export function podMounts(storage: readonly Storage[]): PodRequest['storage'] {
  const nameOf = ({ name }: Storage): string => `storage-${name}`;
  return {
    volumes: storage.map((one) => ({ name: nameOf(one), ...volumeSource(one) })),
    volumeMounts: storage.map((one) => ({ name: nameOf(one), mountPath: one.mountPoint, readOnly: one.readOnly })),
  };
}
