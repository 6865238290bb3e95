import type { ZodType } from 'zod';
import { decodeFile } from '../../../clusters/files.ts';
import type { ClusterEdits } from '../../../core/cluster-file/edit.ts';
import * as value from '../../../core/cluster-file/values.ts';
import { parseClusterFile } from '../../../core/cluster-file.ts';
import { readText } from '../../../platform/read-text.ts';
import { describeSystemError } from '../../../platform/system-error.ts';
import { encodeText } from '../../../platform/text.ts';
import type { Definition } from '../../../provision/local/lifecycle.ts';
import { CommandError } from '../../../slurm/errors.ts';
import type { DocumentedFlag } from '../../../slurm/help.ts';
import { type CommandLine, usageError } from '../verb.ts';
import { namedCluster } from './naming.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** A flag that stands for a key of the cluster file, and is checked as that key is. */
interface SettingFlag extends DocumentedFlag {
  key: keyof ClusterEdits;
  schema: ZodType;
}

function setting(long: string, valueName: string, key: SettingFlag['key'], schema: ZodType, help: string): SettingFlag {
  return { long, argument: 'required', valueName, key, schema, help };
}

const SETTING_FLAGS: readonly SettingFlag[] = [
  setting('num-nodes', 'N', 'nodeCount', value.wholeNumber(1, value.MAX_NODES), 'this many virtual nodes'),
  setting('cpus', 'N', 'cpus', value.cpus, "each virtual node's CPUs; default: as many as this machine has"),
  setting('memory', 'SIZE', 'memory', value.megabytes, "each virtual node's memory; default: as this machine"),
  setting('gpus', '[TYPE:]N', 'gpus', value.gpus, "each virtual node's GPUs; default: a share of this machine's"),
  setting('type', 'TYPE', 'type', value.clusterType, 'local'),
  { ...setting('strict', 'BOOL', 'strict', value.yesOrNo, 'behave exactly as Slurm does'), argument: 'optional' },
];

export const DEFINITION_FLAGS: readonly DocumentedFlag[] = [
  { long: 'file', short: 'f', argument: 'required', valueName: 'FILE', help: 'a cluster file; flags override it' },
  ...SETTING_FLAGS,
];

function readEdits(line: CommandLine): ClusterEdits {
  const edits: ClusterEdits = {};
  for (const { long, key, schema } of SETTING_FLAGS.filter((flag) => line.has(flag.long))) {
    const text = line.value(long) ?? 'true';
    const [issue] = schema.safeParse(text).error?.issues ?? [];
    if (issue) throw usageError(`--${long}: ${issue.message}`);
    edits[key] = text;
  }
  return edits;
}

function readClusterFile(path: string): string {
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

/** The name is the command line's, or else the file's, or else the current cluster's. */
export function readDefinition(line: CommandLine): { name: string; definition: Definition } {
  const edits = readEdits(line);
  const fileName = line.value('file');
  const source = fileName === undefined ? undefined : { fileName, text: readClusterFile(fileName) };
  const written = source && parseClusterFile(source.text, source.fileName).name;
  return { name: namedCluster(line) ?? written ?? line.cluster, definition: { source, edits } };
}
