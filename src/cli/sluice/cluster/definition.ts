import type { ZodType } from 'zod';
import { decodeFile } from '../../../clusters/files.ts';
import { systemCluster } from '../../../clusters/system.ts';
import type { ClusterEdits } from '../../../core/cluster-file/edit.ts';
import * as kubernetes from '../../../core/cluster-file/kubernetes-values.ts';
import * as value from '../../../core/cluster-file/values.ts';
import { parseHeading } from '../../../core/cluster-file.ts';
import { KUBERNETES_DEFAULTS } from '../../../core/kubernetes-file.ts';
import { scalar } from '../../../core/yaml-schema.ts';
import { readText } from '../../../platform/read-text.ts';
import { describeSystemError } from '../../../platform/system-error.ts';
import { encodeText } from '../../../platform/text.ts';
import type { Definition, Member, Provisioner } from '../../../provision/provisioner.ts';
import { type ClusterType, provisionerFor, systemProvisioner, typeOfCluster } from '../../../provision/provisioners.ts';
import { CommandError } from '../../../slurm/errors.ts';
import type { DocumentedFlag } from '../../../slurm/help.ts';
import { type CommandLine, usageError } from '../verb.ts';
import { GKE_FLAGS, UNLISTED_FLAGS } from './gke-flags.ts';
import { namedCluster } from './naming.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** A flag whose value is checked as a cluster file's would be. */
interface SettingFlag extends DocumentedFlag {
  schema: ZodType;
  /** What it changes in the file. */
  key?: keyof ClusterEdits;
  /** The one type of cluster that it is for. */
  only?: ClusterType;
}

function setting(long: string, valueName: string, key: SettingFlag['key'], schema: ZodType, help: string): SettingFlag {
  return { long, argument: 'required', valueName, key, schema, help };
}

function onlyFor(only: ClusterType, flags: readonly SettingFlag[]): SettingFlag[] {
  return flags.map((flag) => ({ ...flag, only, help: `${only}: ${flag.help}` }));
}

const clusterType = scalar(
  '"local", "kubernetes", "gke" or "slurm"',
  (text): ClusterType | undefined =>
    (['gke', 'slurm'] as const).find((type) => type === text.toLowerCase()) ?? value.clusterType.safeParse(text).data,
);

const { namespace, image, runtimeImage } = KUBERNETES_DEFAULTS;

export const LOCATION_FLAGS: readonly SettingFlag[] = [
  setting('type', 'TYPE', 'type', clusterType, 'local, kubernetes, gke or slurm'),
  ...onlyFor('kubernetes', [
    setting('context', 'NAME', undefined, kubernetes.anyName, 'of your kubeconfig; default: the current one'),
    setting('namespace', 'NAME', 'namespace', kubernetes.namespace, `where the cluster is; default: ${namespace}`),
  ]),
];

const SETTING_FLAGS: readonly SettingFlag[] = [
  { ...setting('strict', 'BOOL', 'strict', value.yesOrNo, 'behave exactly as Slurm does'), argument: 'optional' },
  ...LOCATION_FLAGS,
  ...onlyFor('kubernetes', [
    setting('image', 'IMAGE', 'image', kubernetes.image, `for jobs that name none; default: ${image}`),
    setting('runtime-image', 'IMAGE', 'runtimeImage', kubernetes.image, `one with Bun; default: ${runtimeImage}`),
    setting('storage-class', 'NAME', 'storageClass', kubernetes.objectName, "for the controller's volume"),
    setting('user', 'NAME', undefined, kubernetes.anyName, 'let this user attach; may be repeated'),
    setting('group', 'NAME', undefined, kubernetes.anyName, 'let this group attach; may be repeated'),
  ]),
  ...onlyFor('local', [
    setting(
      'num-nodes',
      'N',
      'nodeCount',
      value.wholeNumber(1, value.MAX_NODES),
      'this many virtual nodes; gke: GPU nodes in each pool; slurm: compute VMs',
    ),
    setting('cpus', 'N', 'cpus', value.cpus, "each virtual node's CPUs; default: as many as this machine has"),
    setting('memory', 'SIZE', 'memory', value.megabytes, "each virtual node's memory; default: as this machine"),
    setting('gpus', '[TYPE:]N', 'gpus', value.gpus, "each virtual node's GPUs; default: a share of this machine's"),
  ]),
];

/** For an attach that installs sluice. */
export const INSTALL_FLAGS: readonly DocumentedFlag[] = SETTING_FLAGS.filter(({ long }) => long.endsWith('image')).map(
  (flag) => ({ ...flag, help: flag.help.replace('kubernetes', 'gke') }),
);

export const DEFINITION_FLAGS: readonly DocumentedFlag[] = [
  { long: 'file', short: 'f', argument: 'required', valueName: 'FILE', help: 'a cluster file; flags override it' },
  ...SETTING_FLAGS,
];

function valuesOf(line: CommandLine, long: string): string[] {
  return line.given.filter(({ flag }) => flag.long === long).map((given) => given.value?.trim() ?? 'true');
}

function readEdits(line: CommandLine, type?: ClusterType): ClusterEdits {
  const edits: ClusterEdits = {};
  for (const { long, key, schema } of SETTING_FLAGS) {
    if (type === 'gke' && long === 'num-nodes') continue;
    for (const text of valuesOf(line, long)) {
      const [issue] = schema.safeParse(text).error?.issues ?? [];
      if (issue) throw usageError(`--${long}: ${issue.message}`);
      if (key) edits[key] = text;
    }
  }
  return edits;
}

function readMembers(line: CommandLine): Member[] {
  return (['User', 'Group'] as const).flatMap((kind) =>
    valuesOf(line, kind.toLowerCase()).map((name) => ({ kind, name })),
  );
}

export function readClusterFile(path: string): string {
  let text: string | undefined;
  try {
    text = readText(path, MAX_FILE_BYTES);
  } catch (error) {
    throw new CommandError(`${path}: ${describeSystemError(error)}`);
  }
  if (text === undefined) throw new CommandError(`${path}: a cluster file may have at most ${MAX_FILE_BYTES} bytes`);
  if (text.trim() === '') throw new CommandError(`${path} is empty`);
  return decodeFile(encodeText(text));
}

const ONLY_FOR_GKE = [...GKE_FLAGS, ...UNLISTED_FLAGS].map(({ long }) => ({ long, only: 'gke' as const }));

/** A GKE cluster is a Kubernetes cluster whose context is sluice's to make. */
function suits({ long, only }: Pick<SettingFlag, 'long' | 'only'>, type: ClusterType): boolean {
  if (only === undefined || only === type) return true;
  return type === 'gke' && (only === 'kubernetes' ? long !== 'context' : long === 'num-nodes');
}

function checkType(line: CommandLine, name: string, type: ClusterType): void {
  const misplaced = [...SETTING_FLAGS, ...ONLY_FOR_GKE].find((flag) => !suits(flag, type) && line.has(flag.long));
  if (misplaced) throw usageError(`--${misplaced.long} needs a cluster of --type ${misplaced.only}`);
  const existing = line.has('dry-run') ? undefined : typeOfCluster(name);
  if (existing && existing !== type) {
    throw new CommandError(
      `cluster ${name} is of type ${existing}: give one of type ${type} another name with --cluster`,
    );
  }
}

/** The name and the type are the command line's, or else the file's, or else the current cluster's. */
export async function readDefinition(
  line: CommandLine,
  usualType?: ClusterType,
): Promise<{ name: string; type: ClusterType; definition: Definition; provisioner: Provisioner }> {
  const hasDevice = line.has('device-type') || line.has('tpu-type');
  const given = clusterType.safeParse(line.value('type')).data ?? (hasDevice ? 'gke' : undefined);
  const edits = readEdits(line, given);
  const fileName = line.value('file');
  const source = fileName === undefined ? undefined : { fileName, text: readClusterFile(fileName) };
  const written = source && parseHeading(source.text, source.fileName);
  const name =
    namedCluster(line) ?? written?.name ?? (line.has('system') ? (systemCluster() ?? 'system') : line.cluster);
  const known = typeOfCluster(name);
  const named = given ?? written?.type ?? usualType ?? known ?? 'local';
  // The file of a GKE cluster says that it is of type kubernetes.
  const type = named === 'kubernetes' && known === 'gke' && !given ? known : named;
  checkType(line, name, type);
  const definition = { source, edits, context: line.value('context'), members: readMembers(line) };
  if (line.has('system') && type !== 'local') throw usageError('--system needs a cluster of --type local');
  const provisioner = await (line.has('system') ? systemProvisioner() : provisionerFor(type, name));
  return { name, type, definition, provisioner };
}
