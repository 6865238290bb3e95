// Each parser gives a result or a complaint for the user, whatever the text. Options have tests of their own.

import { expect, test } from 'bun:test';
import fc from 'fast-check';
import { parseClusterFile, resolveCluster } from '../../src/core/cluster-file.ts';
import { parseDependency } from '../../src/core/jobs/dependency.ts';
import { parseKubernetesFile } from '../../src/core/kubernetes-file.ts';
import { parseConstraint } from '../../src/core/placement/constraint.ts';
import { parseQuantity } from '../../src/kube/quantity.ts';
import { parseArraySpec } from '../../src/slurm/array.ts';
import { parseTimeLimit } from '../../src/slurm/duration.ts';
import { CommandError, Refusal } from '../../src/slurm/errors.ts';
import { expandHostlist } from '../../src/slurm/hostlist.ts';
import { parseJobRef } from '../../src/slurm/job-ref.ts';
import { parseAssignment, splitJobList, splitWords } from '../../src/slurm/keywords.ts';
import { parseMoment } from '../../src/slurm/moment.ts';
import { parseSelection } from '../../src/slurm/report/selection.ts';
import { parseSignal } from '../../src/slurm/signals.ts';
import { parseStateFilter } from '../../src/slurm/sinfo/state-filter.ts';
import { parseMegabytes } from '../../src/slurm/size.ts';
import { strftime } from '../../src/slurm/strftime.ts';
import { scanShell } from '../../src/workflows/check/shell/scanner.ts';
import { spoiled } from '../support/junk.ts';
import { forAll, textsOf } from '../support/property.ts';
import { readSpec } from './slurm/options/read.ts';

const MACHINE = { name: 'here', cpus: 4, memory: 8000, gpus: [] };
const COMMON = ['0', '1', '99999999999999999999', '-', ',', ':', ' ', '\n', '\0', 'é', 'constructor', '__proto__'];
const YAML = [
  'nodes:',
  '- ',
  'names: ',
  '{',
  '}',
  '[',
  ']',
  '&a ',
  '*a',
  '<<: ',
  '!!binary ',
  '? ',
  '"',
  '|',
  '---',
  '\t',
];
const localFile = (text: string) => resolveCluster(parseClusterFile(text, 'file'), MACHINE);
const kubernetesFile = (text: string) => parseKubernetesFile(text, 'file');

const PARSERS: Record<string, [parse: (text: string) => unknown, ...pieces: string[]]> = {
  arrays: [parseArraySpec, '%', '[', ']'],
  constraints: [parseConstraint, 'a', '&', '|', '*', '(', ')', '[', ']'],
  dependencies: [parseDependency, 'afterok', 'after', 'singleton', '?', '+', '_', '*'],
  directives: [(script) => readSpec([], { script }), '#SBATCH ', '#PBS ', '-J', '--time', '=', '"', "'", '\\', '#'],
  'host lists': [expandHostlist, 'n', '[', ']'],
  'job references': [(text) => [parseJobRef(text), parseSelection(text), splitJobList(text)], '_', '.', '[', ']', '+'],
  keywords: [(text) => splitWords(text).map(parseAssignment), '=', '+', '"', "'", 'a'],
  moments: [(text) => parseMoment(text, 1e9, 'future'), 'now', '+', 'T', '/', 'days', 'noon', 'pm'],
  'node states': [parseStateFilter, 'idle', 'drain', '&', '~', '*'],
  quantities: [(text) => [parseQuantity(text), parseMegabytes(text), parseTimeLimit(text)], 'Gi', 'm', 'e', '.', 'T'],
  'shell scripts': [scanShell, '$(', ')', '${', '}', '`', '"', "'", '<<', 'E', '\\', '#', '(('],
  signals: [parseSignal, 'SIG', 'TERM', 'RTMIN', '+'],
  'time formats': [(text) => strftime(text, new Date(0)), '%', 'c', 'Y', 's'],
  'local cluster files': [localFile, ...YAML],
  'Kubernetes cluster files': [(text) => kubernetesFile(`type: kubernetes\n${text}`), ...YAML],
};

function crashOf(parse: (text: string) => unknown, text: string): string | undefined {
  try {
    parse(text);
    return undefined;
  } catch (error) {
    return error instanceof CommandError || error instanceof Refusal
      ? undefined
      : `${text.slice(0, 300)}: ${String(error)}`;
  }
}

test.each(Object.entries(PARSERS))('no text crashes the parser of %s', (_, [parse, ...pieces]) => {
  const texts = fc.oneof(textsOf(...pieces, ...COMMON), textsOf(...pieces), fc.string({ unit: 'binary' }));
  forAll(texts, (text) => expect(crashOf(parse, text)).toBeUndefined());
  // Deep enough to find recursion without a limit.
  for (const piece of pieces) expect(crashOf(parse, piece.repeat(20_000 / piece.length))).toBeUndefined();
});

const SHARED = { name: 'c', killWait: 1, defaults: { memPerCpu: '1G' } };
test.each([
  [
    'local',
    localFile,
    {
      ...SHARED,
      nodes: [{ names: 'n[1-2]', cpus: 1, memory: '1G', gpus: ['a:1'], features: ['f'] }],
      partitions: [{ name: 'p', nodes: 'n1', default: true, maxTime: '1:00', state: 'UP' }],
    },
  ],
  [
    'Kubernetes',
    kubernetesFile,
    {
      ...SHARED,
      type: 'kubernetes',
      namespace: 'n',
      image: 'i',
      partitions: [{ name: 'p', podTemplate: { spec: {} } }],
    },
  ],
])('no value in a %s cluster file crashes its reader', (_, parse, file) => {
  expect(parse(JSON.stringify(file))).toBeDefined();
  expect([...spoiled(file)].flatMap((bad) => crashOf(parse, JSON.stringify(bad) ?? '') ?? [])).toEqual([]);
});
