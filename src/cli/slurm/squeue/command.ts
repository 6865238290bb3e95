import type { CommandLine, ReportCommand } from '../report/command-line.ts';
import { LISTING_OPTIONS } from '../report/listing.ts';

const OPTIONS = {
  jobs: { short: 'j', value: 'IDS', optional: true, help: 'Only these jobs or array elements' },
  steps: { short: 's', value: 'IDS', optional: true, help: 'List running steps instead: all, or those named as 7.0' },
  states: {
    short: 't',
    value: 'STATES',
    variable: 'SQUEUE_STATES',
    help: 'Only jobs in these states, or "all" to include those that ended recently',
  },
  user: { short: 'u', value: 'USERS', alias: 'users', variable: 'SQUEUE_USERS', help: 'Only jobs of these users' },
  me: { help: 'Only your own jobs' },
  name: { short: 'n', value: 'NAMES', variable: 'SQUEUE_NAMES', help: 'Only jobs with these names' },
  partition: {
    short: 'p',
    value: 'NAMES',
    alias: 'partitions',
    variable: 'SQUEUE_PARTITION',
    help: 'Only jobs in these partitions',
  },
  account: {
    short: 'A',
    value: 'NAMES',
    alias: 'accounts',
    variable: 'SQUEUE_ACCOUNT',
    help: 'Only jobs of these accounts',
  },
  qos: { short: 'q', value: 'NAMES', variable: 'SQUEUE_QOS', help: 'Only jobs with these QOS' },
  nodelist: { short: 'w', value: 'NODES', alias: 'nodes', help: 'Only jobs on these nodes' },
  licenses: { short: 'L', value: 'NAMES', variable: 'SQUEUE_LICENSES', help: 'Only jobs that ask for these licences' },
  reservation: { short: 'R', value: 'NAME', help: 'Only jobs that ask for this reservation' },
  start: { help: 'List waiting jobs with the time at which they are expected to start' },
  format: { short: 'o', value: 'FORMAT', variable: 'SQUEUE_FORMAT', help: 'The columns, by letter: "%.9i %j %T"' },
  Format: { short: 'O', value: 'FIELDS', variable: 'SQUEUE_FORMAT2', help: 'The columns, by name: JobID:.9,Name' },
  helpformat: { help: 'List the letters of --format' },
  helpFormat: { help: 'List the names of --Format' },
  helpstate: { help: 'List the states' },
  sort: { short: 'S', value: 'LETTERS', variable: 'SQUEUE_SORT', help: 'Sort by these fields; a "-" reverses one' },
  array: { short: 'r', variable: 'SQUEUE_ARRAY', help: 'Print a line for each array element' },
  'array-unique': {
    variable: 'SQUEUE_ARRAY_UNIQUE',
    help: 'Keep waiting elements that were changed on lines of their own',
  },
  priority: { short: 'P', variable: 'SQUEUE_PRIORITY', help: 'Print a line for each partition in which a job waits' },
  'expand-patterns': { help: 'Fill in the patterns in file names' },
  'only-job-state': { help: "Print only each job's id and state" },
  sibling: { help: 'Accepted, with no effect' },
  ...LISTING_OPTIONS,
};

export type QueueLine = CommandLine<keyof typeof OPTIONS>;

export const SQUEUE: ReportCommand<keyof typeof OPTIONS> = {
  name: 'squeue',
  synopsis: '[OPTIONS]',
  purpose: 'List the jobs that wait or run.',
  example: 'squeue --me --states=PENDING',
  hint: true,
  options: OPTIONS,
};
