import { expect, test } from 'bun:test';
import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { decodeArchive, encodeArchive, type Piece, readEntries } from '../../../src/platform/archive/stream.ts';
import { listTree, pathWithin } from '../../../src/platform/archive/tree.ts';
import { copiedName, landingFor, unpack } from '../../../src/platform/archive/unpack.ts';
import { readTree, useTrees } from '../../support/trees.ts';

const tree = useTrees();

const packed = (top: string) => encodeArchive(readEntries(top, listTree(top)));
const file = (path: string): Piece[] => [{ kind: 'file', path, mode: 0o644, size: 1, modifiedMs: 0 }, Buffer.from('x')];

test('a tree comes back with its bytes, modes, times, links and odd names', async () => {
  const large = randomBytes(700_000);
  const source = tree({ 'run.sh': '#!/bin/sh\n', empty: '', 'a/b/large': large, 'new\nline': 'x' });
  chmodSync(join(source, 'run.sh'), 0o751);
  mkdirSync(join(source, 'hollow'), 0o750);
  symlinkSync('/data/set', join(source, 'data'));
  writeFileSync(Buffer.from([...Buffer.from(`${source}/`), 0xff]), 'not UTF-8');
  const folder = tree();
  await unpack(decodeArchive(packed(source)), { folder, name: '' });
  expect([...listTree(folder)]).toEqual([...listTree(source)]);
  expect(readFileSync(join(folder, 'a/b/large')).equals(large)).toBe(true);
});

test.each(['../escaped', 'a/../../escaped', '/escaped'])('the name %s is refused', async (path) => {
  const outer = tree({ 'inner/a/kept': '' });
  await expect(unpack(file(path), { folder: join(outer, 'inner'), name: '' })).rejects.toThrow('leads out');
  expect(readTree(outer)).toEqual({ 'inner/a/kept': '' });
});

test('nothing is written through a link', async () => {
  const outside = tree({ precious: 'old' });
  const folder = tree();
  const link = (path: string, target: string): Piece => ({ kind: 'link', path, target });
  await unpack([link('a', join(outside, 'precious')), ...file('a')], { folder, name: '' });
  await expect(unpack([link('b', outside), ...file('b/new')], { folder, name: '' })).rejects.toThrow('or a link');
  await expect(unpack([link('', outside), ...file('new')], { folder, name: 'c' })).rejects.toThrow('or a link');
  expect([readTree(outside), readTree(folder)]).toEqual([{ precious: 'old' }, { a: 'x' }]);
});

test('an archive that is cut short or damaged fails, and leaves no part of a file', async () => {
  const whole = Buffer.concat(await Array.fromAsync(packed(tree({ large: randomBytes(900_000) }))));
  const folder = tree();
  for (const bytes of [whole.subarray(0, 600_000), gzipSync('{"kind":"device"}\n\n'), Buffer.from('noise')]) {
    await expect(unpack(decodeArchive([bytes]), { folder, name: '' })).rejects.toThrow();
  }
  expect(readdirSync(folder)).toEqual([]);
});

test('a failure to read reaches whoever takes the archive', async () => {
  await expect(Array.fromAsync(packed(join(tree(), 'absent')))).rejects.toThrow(/cannot read .*absent: No such file/);
});

test('a copy lands where cp -r would put it', () => {
  const folder = tree();
  expect(landingFor(folder, copiedName('out/model/'))).toEqual({ folder, name: 'model' });
  expect(landingFor(join(folder, 'new'), copiedName('model'))).toEqual({ folder, name: 'new' });
  expect(landingFor(`${folder}/new/`, copiedName('model'))).toEqual({ folder: `${folder}/new/`, name: 'model' });
  expect(landingFor(`${folder}/new`, copiedName('out/.'))).toEqual({ folder: `${folder}/new`, name: '' });
});

test('a path is within a folder only at a slash', () => {
  const found = ['/data', '/data/a/b', '/database', '/'].map((path) => pathWithin('/data', path));
  expect(found).toEqual(['', 'a/b', undefined, undefined]);
});
