import { CommandError } from '../../errors.ts';
import { BAD_OPTION_STATUS, type OptionGroup, recorded } from '../option.ts';
import { flag, integer, invalid, megabytes, optional, positive, text, timeLimit, wordList } from '../values.ts';

const hints = wordList(
  'HINT',
  /^(compute_bound|memory_bound|(no)?multithread)$/i,
  (word) => new CommandError(`unrecognized --hint argument "${word}", see --hint=help`),
);

const gresFlags = wordList(
  'LIST',
  /^((disable|enforce)-binding|allow-task-sharing|(multiple-tasks|one-task)-per-sharing)$/i,
  () => invalid('gres-flags'),
);

/** Maps and masks go on after their first comma. */
const cpuBinding = wordList(
  'TYPE',
  /^(q|quiet|v|verbose|no|none|rank(_ldom)?|(socket|core|thread|ldom|board)s?|((map|mask)_?(cpu|ldom)[:=])?(0x)?[\da-f]+(\*\d+)?|)$/i,
  (word) => new CommandError(`unrecognized --cpu-bind argument "${word}"`),
);

const memoryBinding = wordList(
  'TYPE',
  /^(q|quiet|v|verbose|no|none|rank|local|p|prefer|(no)?sort|((map|mask)_?mem[:=])?(0x)?[\da-f]+(\*\d+)?)$/i,
  (word) => new CommandError(`unrecognized --mem-bind argument "${word}"`, BAD_OPTION_STATUS),
);

/** Sockets, cores, binding, networks and power. Nodes here have only CPUs, memory and GPUs, and tasks are not bound. */
export const HARDWARE_OPTIONS = {
  'sockets-per-node': { value: positive, use: recorded(), help: 'Fewest sockets that a node must have' },
  'cores-per-socket': { value: positive, use: recorded(), help: 'Fewest cores that a socket must have' },
  'threads-per-core': {
    value: positive,
    use: recorded(),
    variables: ['*_THREADS_PER_CORE'],
    help: 'Threads to use on each core',
  },
  'extra-node-info': {
    short: 'B',
    value: text('S[:C[:T]]'),
    use: recorded(),
    help: 'Sockets, cores and threads in one option',
  },
  'ntasks-per-socket': {
    value: positive,
    use: recorded(),
    variables: ['SLURM_NTASKS_PER_SOCKET'],
    help: 'Most tasks on one socket',
  },
  'ntasks-per-core': {
    value: positive,
    use: recorded(),
    variables: ['SLURM_NTASKS_PER_CORE'],
    help: 'Most tasks on one core',
  },
  'core-spec': {
    short: 'S',
    value: integer(0),
    use: recorded(),
    variables: ['*_CORE_SPEC'],
    help: 'Cores to leave to the system',
  },
  'thread-spec': {
    value: positive,
    use: recorded(),
    variables: ['*_THREAD_SPEC'],
    help: 'Threads to leave to the system',
  },
  hint: {
    value: hints,
    use: recorded(),
    variables: ['*_HINT'],
    sharedVariable: 'SLURM_HINT',
    valueHelp: 'Hints have no effect: compute_bound, memory_bound, multithread, nomultithread',
    help: 'What kind of binding suits the program',
  },
  'cpu-bind': {
    aliases: ['cpu_bind'],
    valueHelp: 'Tasks are not bound to CPUs: every type of binding is accepted and has no effect',
    value: cpuBinding,
    use: recorded('srun'),
    variables: ['SLURM_CPU_BIND'],
    help: 'Bind tasks to CPUs',
  },
  'mem-bind': {
    value: memoryBinding,
    use: recorded(),
    variables: ['*_MEM_BIND'],
    help: 'Bind tasks to memory',
    valueHelp: 'Tasks are not bound to memory: every type of binding is accepted and has no effect',
  },
  'gpu-bind': { value: text('TYPE'), use: recorded(), variables: ['*_GPU_BIND'], help: 'Bind tasks to GPUs' },
  'tres-bind': {
    value: text('LIST'),
    use: recorded(),
    variables: ['*_TRES_BIND'],
    help: 'Bind tasks to generic resources',
  },
  'accel-bind': { value: text('LETTERS'), use: recorded('srun'), help: 'Bind tasks to the nearest devices' },
  'gres-flags': {
    value: gresFlags,
    use: recorded(),
    variables: ['*_GRES_FLAGS'],
    help: 'How generic resources are tied to CPUs and tasks',
  },
  'cpu-freq': {
    value: text('SPEED'),
    use: recorded(),
    variables: ['SLURM_CPU_FREQ_REQ'],
    help: 'CPU frequency and governor',
  },
  'gpu-freq': { value: text('SPEED'), use: recorded(), variables: ['*_GPU_FREQ'], help: 'GPU frequency' },
  power: { value: text('FLAGS'), use: recorded(), variables: ['*_POWER'], help: 'Power management' },
  tmp: { value: megabytes, use: recorded(), help: 'Temporary disk space on each node' },
  prefer: { value: text('FEATURES'), use: recorded(), help: 'Features that are welcome but not needed' },
  batch: {
    value: text('FEATURES'),
    use: recorded('sbatch'),
    variables: ['SBATCH_BATCH'],
    help: 'Features of the node that runs the script',
  },
  network: { value: text('TYPE'), use: recorded(), variables: ['*_NETWORK'], help: 'Settings for the interconnect' },
  switches: {
    value: text('N[@TIME]'),
    use: recorded(),
    variables: ['*_REQ_SWITCH'],
    help: 'Most network switches to span',
  },
  segment: { value: positive, use: recorded(), help: 'Size of the groups of nodes in a block topology' },
  'resv-ports': {
    value: optional(integer(0), 0),
    use: recorded(),
    variables: ['SLURM_RESV_PORTS'],
    help: 'Network ports to set aside',
  },
  reboot: { value: flag, use: recorded(), help: 'Restart the nodes first' },
  'delay-boot': {
    value: timeLimit,
    use: recorded(),
    variables: ['*_DELAY_BOOT'],
    help: 'How long to wait before restarting nodes to change their features',
  },
  bb: { value: text('SPEC'), use: recorded(), variables: ['*_BURST_BUFFER'], help: 'Burst buffer to set up' },
  bbf: { value: text('FILE'), use: recorded(), help: 'File that describes a burst buffer' },
} satisfies OptionGroup;
