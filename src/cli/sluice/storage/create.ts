import { ACCESS_MODES } from '../../../core/storage.ts';
import type { NewVolume } from '../../../protocol/storage-api.ts';
import { describeUnknown } from '../../../slurm/nearest.ts';
import { type CommandLine, JSON_FLAG, usageError, type Verb } from '../verb.ts';
import { changeStorage, MOUNT_FLAGS, mountingOf, NAME_OPERAND, reportAddition } from './common.ts';

const TYPES = ['storage-class', 'claim', 'pvc'];

/** As in Slurm, every unit is a power of 1024. As in XPK, a bare number is gibibytes. */
function parseSize(text: string): string {
  const [, digits, unit = 'G'] = /^(\d{1,15}(?:\.\d{1,9})?)(?:([KMGTP])i?B?)?$/i.exec(text) ?? [];
  if (!Number(digits)) throw usageError(`${JSON.stringify(text)} is not a size such as 10, 500Mi or 2Ti`);
  return `${digits}${unit.toUpperCase()}i`;
}

function volumeOf(line: CommandLine): NewVolume {
  const [type, size, mode] = ['type', 'size', 'access-mode'].map((flag) => line.value(flag));
  if (type !== undefined && !TYPES.includes(type)) throw usageError(describeUnknown('--type', type, TYPES));
  const accessMode = ACCESS_MODES.find((known) => known === mode);
  if (mode !== undefined && !accessMode) throw usageError(describeUnknown('--access-mode', mode, ACCESS_MODES));
  return { size: size === undefined ? size : parseSize(size), storageClass: line.value('storage-class'), accessMode };
}

export const verb: Verb = {
  operands: NAME_OPERAND,
  details: `
An administrator's storage is mounted for everyone, and a user's only in their own pods.
Creating storage that was detached brings it back with its data.`,
  flags: [
    { long: 'size', argument: 'required', valueName: 'SIZE', help: 'such as 500Mi, 2Ti, or 10 for 10Gi, the default' },
    { long: 'storage-class', argument: 'required', valueName: 'NAME', help: "default: the Kubernetes cluster's" },
    {
      long: 'access-mode',
      argument: 'required',
      valueName: 'MODE',
      help: 'ReadWriteMany (the default), ReadWriteOnce for one node at a time, or ReadOnlyMany',
    },
    ...MOUNT_FLAGS,
    { long: 'type', argument: 'required', valueName: 'TYPE', help: 'storage-class, the default' },
    JSON_FLAG,
  ],
  async run(line) {
    const [mounting, volume] = [mountingOf(line), volumeOf(line)];
    mounting.readOnly ||= volume.accessMode === 'ReadOnlyMany';
    const addition = await changeStorage(line, (controller) => controller.call('createStorage', { mounting, volume }));
    reportAddition(line, 'Created', addition);
    return 0;
  },
};
