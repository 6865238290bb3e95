// What the storage verbs share.

import { ControllerClient } from '../../../clusters/controller-client.ts';
import { isRemote } from '../../../clusters/kubernetes/dial.ts';
import { requireCluster } from '../../../clusters/registry.ts';
import { ACCESS_MODES, type Mounting } from '../../../core/storage.ts';
import type { Caller } from '../../../protocol/channel.ts';
import { followProgress } from '../../../protocol/progress.ts';
import {
  mountPointProblem,
  type StorageAddition,
  type StorageApi,
  type StorageChange,
  storageNameProblem,
} from '../../../protocol/storage-api.ts';
import { CommandError } from '../../../slurm/errors.ts';
import type { DocumentedFlag } from '../../../slurm/help.ts';
import { describeUnknown } from '../../../slurm/nearest.ts';
import { booleanFlag, type CommandLine, say, usageError } from '../verb.ts';
import { storageView } from '../views/storage.ts';

export const NAME_OPERAND = { usage: 'NAME', least: 1, most: 1, choices: (): string[] => [] };

export const MOUNT_FLAGS: readonly DocumentedFlag[] = [
  { long: 'mount-point', argument: 'required', valueName: 'PATH', help: 'where pods see it; default: /NAME' },
  booleanFlag('auto-mount', 'mount it in every job and shell, not only in jobs that give --storage; default: true'),
  booleanFlag('readonly', 'let no job or shell write to it'),
  booleanFlag('on-client', 'the machines that jobs are submitted from mount it too, at the same path'),
];

export function storageName({ operands: [name = ''] }: CommandLine): string {
  const problem = storageNameProblem(name);
  if (problem) throw usageError(problem);
  return name;
}

/** As in Slurm, every unit is a power of 1024. As in XPK, a bare number is gibibytes. */
export function parseSize(text: string): string {
  const [, digits, unit = 'G'] = /^(\d{1,15}(?:\.\d{1,9})?)(?:([KMGTP])i?B?)?$/i.exec(text) ?? [];
  if (!Number(digits)) throw usageError(`${JSON.stringify(text)} is not a size such as 10, 500Mi or 2Ti`);
  return `${digits}${unit.toUpperCase()}i`;
}

export function accessModeOf(line: CommandLine): (typeof ACCESS_MODES)[number] | undefined {
  const mode = line.value('access-mode');
  const accessMode = ACCESS_MODES.find((known) => known === mode);
  if (mode !== undefined && !accessMode) throw usageError(describeUnknown('--access-mode', mode, ACCESS_MODES));
  return accessMode;
}

/** Without doubled or final slashes. */
export function tidyPath(path: string): string {
  return path.replace(/\/+/g, '/').replace(/(?<=.)\/$/, '');
}

export function mountingOf(line: CommandLine, defaultMountPoint?: string): Mounting {
  const name = storageName(line);
  const mountPoint = tidyPath(line.value('mount-point') ?? defaultMountPoint ?? `/${name}`);
  const problem = mountPointProblem(mountPoint);
  if (problem) throw usageError(problem);
  return {
    name,
    mountPoint,
    readOnly: line.boolean('readonly') ?? false,
    autoMount: line.boolean('auto-mount') ?? true,
    onClient: line.boolean('on-client') ?? false,
  };
}

/** Why a cluster has no storage, if it has none. */
export function whyNoStorage(cluster: string): string | undefined {
  requireCluster(cluster);
  if (isRemote(cluster)) return undefined;
  return `cluster ${cluster} is local, and needs no storage: its jobs see this machine's files already`;
}

export function requireStorage(cluster: string): void {
  const reason = whyNoStorage(cluster);
  if (reason) throw new CommandError(reason);
}

/** Says what the change waits for, and then its notices. */
export async function changeStorage<Change extends StorageChange>(
  { cluster }: CommandLine,
  change: (controller: Caller<StorageApi>) => Promise<Change>,
): Promise<Change> {
  requireStorage(cluster);
  const client = new ControllerClient<StorageApi>(cluster);
  const changed = change(client);
  followProgress(() => client.call('storageProgress'), say);
  const result = await changed.finally(() => client.close());
  for (const notice of result.notices) say(notice);
  return result;
}

/** @param deed Such as `Created`. */
export function reportAddition(line: CommandLine, deed: string, { changed, storage }: StorageAddition): void {
  const { name, mountPoint, owner, autoMount } = storage;
  const whose = owner ? 'your' : "everyone's";
  const where = autoMount ? `${whose} jobs and shells` : `${whose} jobs that give --storage ${name}`;
  const outcome = changed ? `${deed} storage ${name}` : `Storage ${name} is already there`;
  line.report(storageView(storage), () => `${outcome}, at ${mountPoint} in ${where}\n`);
}
