// Where a node is in the network, by its labels.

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
export function networkOf(labels: Record<string, string>, keys = networkKeys(labels)): string[] | undefined {
  const gap = keys.findIndex((key) => !labels[key]);
  const path = keys.slice(0, gap < 0 ? undefined : gap).map((key) => labels[key] ?? '');
  return path.length > 0 ? path : undefined;
}
