import type { Node } from '../../kube/resources/node.ts';
import type { MachineFacts } from '../../slurm/observation.ts';
import { MODEL_LABELS } from './inventory.ts';

const GCE_INSTANCE_ANNOTATION = 'container.googleapis.com/instance_id';
const EC2_LAYER = /^topology\.k8s\.aws\/network-node-layer-\d$/;
const GCE_LAYERS = ['block', 'subblock', 'host'].map((level) => `cloud.google.com/gce-topology-${level}`);
/** What other clusters call their levels, widest first, as in `example.com/rack` or `example.com/topology-block`. */
const LEVEL_NAMES = ['spine', 'superblock', 'block', 'subblock', 'leaf', 'rack', 'switch'];

function networkKeys(labels: Record<string, string>): string[] {
  const keys = Object.keys(labels).sort();
  const clouds = [keys.filter((key) => EC2_LAYER.test(key)), GCE_LAYERS.filter((key) => key in labels)];
  const levelOf = (key: string): string => key.replace(/^.*\//, '').replace(/^(topology|network)[-.]/, '');
  return (
    clouds.find((layers) => layers.length > 0) ??
    LEVEL_NAMES.flatMap((level) => keys.find((key) => levelOf(key) === level) ?? [])
  );
}

/** A path is of no use below a level that is missing. */
function networkOf(labels: Record<string, string>, keys = networkKeys(labels)): string[] | undefined {
  const gap = keys.findIndex((key) => !labels[key]);
  const path = keys.slice(0, gap < 0 ? undefined : gap).map((key) => labels[key] ?? '');
  return path.length > 0 ? path : undefined;
}

/** The id ends `aws:///ZONE/ID` and most other providers' forms. Fargate has no instances, and kind no cloud. */
function instanceOf({ metadata, spec }: Node): string | undefined {
  const [provider, ...path] = spec?.providerID?.split('/') ?? [];
  const last = path.at(-1) || undefined;
  if (provider === 'aws:') return last?.startsWith('i-') ? last : undefined;
  // In a scale set, the last part is only a number.
  if (provider === 'azure:' && /^\d+$/.test(last ?? '')) return `${path.at(-3)}_${last}`;
  return (
    metadata.annotations?.[GCE_INSTANCE_ANNOTATION] ?? (provider === 'kind:' || provider === 'k3s:' ? undefined : last)
  );
}

/** @param networkLabels The cluster file's, widest first. */
export function factsOf(node: Node, networkLabels?: string[]): MachineFacts {
  const { labels = {} } = node.metadata;
  return {
    instanceId: instanceOf(node),
    instanceType: labels['node.kubernetes.io/instance-type'],
    zone: labels['topology.kubernetes.io/zone'],
    network: networkOf(labels, networkLabels),
    gpuModel: MODEL_LABELS.map((label) => labels[label]).findLast(Boolean),
  };
}
