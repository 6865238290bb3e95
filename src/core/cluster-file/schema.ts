import * as z from 'zod';
import { LIMITS } from '../../slurm/limits.ts';
import { mapping, type YamlPath } from '../yaml-file.ts';
import * as value from './values.ts';

const MAX_SECONDS = 86_400;
const HOST_NAME = /^(?!localhost$)[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/i;

function entries<Entry extends z.ZodType>(entry: Entry, firstKey: string): z.ZodArray<Entry> {
  const error = `expected a list whose entries start with "- ${firstKey}:"`;
  return z.array(entry, { error }).min(1, { error });
}

const nodeGroup = mapping({
  names: value.hostNames,
  cpus: value.cpus.optional(),
  memory: value.megabytes.optional(),
  gpus: value.gpus.optional(),
  features: value.features.optional(),
});

const partition = mapping({
  name: value.partitionName,
  default: value.yesOrNo.optional(),
  // Slurm's own word for every node is ALL.
  nodes: value.hostNames.transform((names) => (names.join() === 'ALL' ? undefined : names)).optional(),
  state: value.partitionState.optional(),
  maxTime: value.timeLimit.optional(),
  defaultTime: value.timeLimit.optional(),
});

const fields = mapping({
  name: value.clusterName.optional(),
  type: value.clusterType.optional(),
  strict: value.yesOrNo.optional(),
  enforce: value.yesOrNo.optional(),
  maxArraySize: value.wholeNumber(0, LIMITS.arraySize).optional(),
  killWait: value.wholeNumber(0, MAX_SECONDS).optional(),
  minJobAge: value.wholeNumber(0, MAX_SECONDS).optional(),
  defaults: mapping({ memPerCpu: value.megabytes.optional() }).optional(),
  nodes: entries(nodeGroup, 'names').optional(),
  partitions: entries(partition, 'name').optional(),
});

/** What a cluster file says, checked but without defaults. */
export type ClusterFile = z.output<typeof fields>;

interface Conflict {
  path: YamlPath;
  message: string;
}

function* nodeConflicts(file: ClusterFile): Generator<Conflict> {
  const seen = new Set<string>();
  for (const [index, group] of (file.nodes ?? []).entries()) {
    const path = ['nodes', index, 'names'];
    for (const name of group.names) {
      if (!HOST_NAME.test(name)) {
        const rule = 'start with a letter, and use up to 63 letters, digits and inner "-"';
        yield { path, message: `${JSON.stringify(name)} cannot be a node's host name: ${rule}` };
      }
      if (seen.has(name.toLowerCase())) yield { path, message: `node "${name}" is listed twice` };
      seen.add(name.toLowerCase());
      if (seen.size > value.MAX_NODES)
        yield { path, message: `a local cluster may have at most ${value.MAX_NODES} nodes` };
    }
  }
}

function* partitionConflicts({ nodes = [], partitions = [] }: ClusterFile): Generator<Conflict> {
  const known = new Set(nodes.flatMap((group) => group.names));
  const firstDefault = partitions.find((entry) => entry.default);
  for (const [index, entry] of partitions.entries()) {
    const at = (key: string, message: string): Conflict => ({ path: ['partitions', index, key], message });
    if (partitions.find(({ name }) => name === entry.name) !== entry) {
      yield at('name', `partition "${entry.name}" is listed twice`);
    }
    if (entry.default && entry !== firstDefault) {
      yield at('default', `only one partition may be the default, and "${firstDefault?.name}" already is`);
    }
    const stranger = entry.nodes?.find((name) => !known.has(name));
    if (stranger !== undefined) yield at('nodes', `${JSON.stringify(stranger)} is not among the cluster's nodes`);
    const { maxTime, defaultTime } = entry;
    if (typeof maxTime === 'number' && defaultTime && (defaultTime === 'unlimited' || defaultTime > maxTime)) {
      yield at('defaultTime', 'must not be longer than maxTime');
    }
  }
}

export const clusterFileSchema = fields.transform((file, context) => {
  const [conflict] = nodeConflicts(file);
  const [first] = conflict ? [conflict] : partitionConflicts(file);
  if (first) context.addIssue({ code: 'custom', path: [...first.path], message: first.message });
  return file;
});
