import { expect, test } from 'bun:test';
import { booleanFlag, CommandLine, valueFlag } from '../../../src/cli/sluice/verb.ts';

const FLAGS = [booleanFlag('fast', ''), valueFlag('path', 'DIR', '', 'p')];
const read = (...args: string[]) => new CommandLine('sluice try', args, FLAGS, true);

test('a truth value is joined to its flag, but not in the command that follows "--"', () => {
  const line = read('--fast', 'false', '--', 'echo', '--fast', 'true');
  expect(line.boolean('fast')).toBe(false);
  expect(line.operands).toEqual(['echo', '--fast', 'true']);
});

test('a repeated flag has all its values, and the last is the one that is checked', () => {
  const line = read('--path=a', '-p', '/b');
  expect(line.values('path')).toEqual(['a', '/b']);
  expect(line.matching('path', 'an absolute path', /^\//)).toBe('/b');
  expect(() => line.matching('path', 'a name', /^\w+$/)).toThrow('--path: expected a name, not "/b"');
});

test('only a flag that was given is refused', () => {
  expect(() => read('--fast').refuse(['path'], 'is of no use')).not.toThrow();
  expect(() => read('-p', 'a').refuse(FLAGS, 'is of no use')).toThrow('--path is of no use');
});
