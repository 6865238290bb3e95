import { afterAll, expect, test } from 'bun:test';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { GrowingFile } from '../../../src/platform/growing-file.ts';

const folder = mkdtempSync(join(tmpdir(), 'sluice-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function readNew(file: GrowingFile) {
  return Buffer.concat(await Array.fromAsync(file.readNew())).toString();
}

test('each byte is read once, and a file that is cut short is read again', async () => {
  const path = join(folder, 'log');
  const file = new GrowingFile(path);
  expect(await readNew(file)).toBe('');
  const large = 'x'.repeat(600_000);
  writeFileSync(path, large);
  expect(await readNew(file)).toBe(large);
  appendFileSync(path, 'more');
  expect(await readNew(file)).toBe('more');
  writeFileSync(path, 'anew');
  expect(await readNew(file)).toBe('anew');
});

test('a device has nothing to read', async () => {
  expect(await readNew(new GrowingFile('/dev/zero'))).toBe('');
});
