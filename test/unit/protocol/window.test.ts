import { expect, test } from 'bun:test';
import { SendWindow } from '../../../src/protocol/window.ts';

const LARGE = 600 * 1024;

test('a sender runs ahead of its answers, but only so far', async () => {
  const window = new SendWindow();
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  await window.add(LARGE, first.promise);
  const room = window.add(LARGE, second.promise).then(() => 'room');
  expect(await Promise.race([room, Bun.sleep(1).then(() => 'full')])).toBe('full');
  first.resolve(undefined);
  expect(await room).toBe('room');
  second.reject(new Error('gone'));
  await expect(window.drain()).rejects.toThrow('gone');
});
