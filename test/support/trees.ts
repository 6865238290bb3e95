import { afterAll } from 'bun:test';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { listTree } from '../../src/platform/archive/tree.ts';

export function writeTree(folder: string, files: Record<string, string | Uint8Array>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** The text of each file beneath a folder. */
export function readTree(folder: string): Record<string, string> {
  const files = [...listTree(folder)].filter(({ kind }) => kind === 'file');
  return Object.fromEntries(files.map(({ path }) => [path, readFileSync(join(folder, path), 'utf8')]));
}

/** Gives a maker of folders, which are removed after the file's tests. */
export function useTrees(): (files?: Record<string, string | Uint8Array>) => string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice-trees-')));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return (files = {}) => writeTree(mkdtempSync(join(root, 'tree-')), files);
}
