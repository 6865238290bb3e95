import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { clusterSchema, SCHEMA_FILE } from '../../../scripts/cluster-schema.ts';
import { REPOSITORY } from '../../support/repository.ts';

const validator = z.fromJSONSchema(JSON.parse(clusterSchema()) as z.core.JSONSchema.JSONSchema);

function isAccepted(text: string): boolean {
  return validator.safeParse(parse(text)).success;
}

test('docs/cluster.schema.json is what `npm run docs` writes', () => {
  expect(readFileSync(SCHEMA_FILE, 'utf8')).toBe(clusterSchema());
});

test.each([
  readFileSync(join(REPOSITORY, 'examples/cluster.yaml'), 'utf8'),
  'nodes: [{ names: [a, b], cpus: 4, memory: 8000, gpus: [a100:2, 1], features: "fast,ssd" }]',
  'strict: yes\nenforce: false\nsharing:\npartitions: [{ name: debug, maxTime: 30, state: up }]',
  'hooks: { prolog: /etc/prolog, epilog: [/a, /b] }\nhealth: { freeDisk: { /tmp: 5% } }',
  'modules: [{ name: gcc, set: { JOBS: 4 }, prepend: { PATH: [/a, /b], MANPATH: /c } }]',
  'type: kubernetes\nnamespace: team\npartitions: [{ name: gpu, podTemplate: { spec: { hostIPC: true } } }]',
])('an editor accepts file %#', (text) => {
  expect(isAccepted(text)).toBe(true);
});

test.each(['nodse: []', 'nodes: [{ names: a, memroy: 8G }]', 'nodes: [{ cpus: 2 }]', 'nodes: 4', 'killWait: [30]'])(
  'an editor objects to "%s"',
  (text) => {
    expect(isAccepted(text)).toBe(false);
  },
);
