import { describe, expect, test } from 'bun:test';
import { testCompletionIn } from '../support/completion.ts';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();

/** The words that are offered for the end of a line, without their descriptions. */
async function offered(line: string): Promise<string[] | 'files'> {
  const [kind, ...rows] = (await sandbox.output(['sluice', '__complete', ...line.split(' ')])).split('\n');
  return kind === 'files' ? kind : rows.map((row) => row.replace(/\t.*/, ''));
}

test.each<[string, string[] | 'files']>([
  ['config ', ['set', 'get', 'list']],
  ['--cluster local job w', ['why', 'wait']],
  ['cluster ls --j', ['--json']],
  ['cluster use ', ['local']],
  ['cluster delete ', ['local']],
  ['cluster create --type k', ['kubernetes']],
  ['storage create data --access-mode ReadO', ['ReadOnlyMany']],
  ['storage create data --readonly=', ['--readonly=true', '--readonly=false']],
  ['env --shell f', ['fish']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['config get z', ['zone']],
  ['config set batch-working-directory ', 'files'],
  ['run -M ', ['local']],
  ['batch --mail-type EN', ['END']],
  ['notebook --gpus-per-n', ['--gpus-per-node']],
  ['notebook stop --a', ['--all']],
  ['notebook start-', 'files'],
  ['shell -- s', 'files'],
  ['run train.sh --ti', 'files'],
  ['run --no-such-option ', 'files'],
  ['job logs ', []],
  ['job logs 7 --f', ['--follow']],
])('after "sluice %s" Tab offers %p', async (line, expected) => {
  expect(await offered(line)).toEqual(expected);
});

describe('bash', () => {
  testCompletionIn(['bash', '--norc'], 'eval "$(sluice completion bash)"');
});
