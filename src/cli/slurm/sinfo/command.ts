import type { CommandLine, ReportCommand } from '../report/command-line.ts';
import { LISTING_OPTIONS } from '../report/listing.ts';

const OPTIONS = {
  partition: { short: 'p', value: 'NAMES', variable: 'SINFO_PARTITION', help: 'Only these partitions' },
  nodes: { short: 'n', value: 'NODES', help: 'Only these nodes' },
  states: { short: 't', value: 'STATES', help: 'Only nodes in any of these states, or in all if joined by "&"' },
  dead: { short: 'd', help: 'Only nodes that do not respond' },
  responding: { short: 'r', help: 'Only nodes that respond' },
  future: { short: 'F', help: 'Accepted, with no effect' },
  Node: { short: 'N', help: 'Print a line for each node in each partition' },
  summarize: { short: 's', help: 'Print a line for each partition, with counts of its nodes' },
  'list-reasons': { short: 'R', help: 'List the nodes that are out of service, and why' },
  reservation: { short: 'T', help: 'List reservations' },
  exact: { short: 'e', help: 'Keep nodes of different sizes on different lines' },
  format: { short: 'o', value: 'FORMAT', variable: 'SINFO_FORMAT', help: 'The columns, by letter: "%9P %.6D %N"' },
  Format: { short: 'O', value: 'FIELDS', help: 'The columns, by name: Partition:9,NodeList' },
  helpformat: { help: 'List the letters of --format' },
  helpFormat: { help: 'List the names of --Format' },
  sort: { short: 'S', value: 'LETTERS', variable: 'SINFO_SORT', help: 'Sort by these fields; a "-" reverses one' },
  ...LISTING_OPTIONS,
};

export type InfoLine = CommandLine<keyof typeof OPTIONS>;

export const SINFO: ReportCommand<keyof typeof OPTIONS> = {
  name: 'sinfo',
  synopsis: '[OPTIONS]',
  purpose: 'List the partitions and the state of their nodes.',
  example: 'sinfo --Node --long',
  hint: true,
  options: OPTIONS,
};
