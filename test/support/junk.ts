import { encodeFrame, NO_BYTES } from '../../src/protocol/frames.ts';
import { PROTOCOL_VERSION } from '../../src/protocol/version.ts';
import type { Random } from './random.ts';

const JUNK = [null, -1, 0, 0.5, 2 ** 31, 1e300, '', 'x', true, [], [null], {}];

/** Each copy of a value that has one of its parts replaced by junk, or left out. */
export function* spoiled(value: unknown): Generator {
  yield* [undefined, ...JUNK];
  if (typeof value !== 'object' || value === null) return;
  for (const [key, part] of Object.entries(value)) {
    for (const other of spoiled(part)) yield Object.assign(structuredClone(value), { [key]: other });
  }
}

function rawFrame(json: string, jsonLength = Buffer.byteLength(json), bytesLength = 0): Uint8Array {
  const header = Buffer.alloc(9, PROTOCOL_VERSION);
  header.writeUInt32BE(jsonLength, 1);
  header.writeUInt32BE(bytesLength, 5);
  return Buffer.concat([header, Buffer.from(json)]);
}

/** Byte streams that are not what a daemon expects: bad envelopes, bad lengths, and good calls with bytes changed. */
export function* malformedStreams(random: Random, calls: Record<string, unknown>): Generator<Uint8Array> {
  const deep = `${'['.repeat(4000)}${']'.repeat(4000)}`;
  yield* [rawFrame('', 2 ** 32 - 1), rawFrame('{}', 2, 2 ** 32 - 1), rawFrame(''), rawFrame('['.repeat(1e6))];
  for (const envelope of spoiled({ id: 1, call: 'absent', error: { code: 'conflict', details: ['x'] } })) {
    yield rawFrame(JSON.stringify(envelope) ?? '');
  }
  for (const [call, value] of Object.entries(calls)) {
    yield rawFrame(`{"id": ${deep}, "call": "${call}"}`);
    yield rawFrame(`{"id": 1, "call": "${call}", "value": ${deep}}`);
    const whole = encodeFrame({ message: { id: 1, call, value }, bytes: NO_BYTES });
    for (let round = 0; round < 20; round++) {
      yield whole.with(random.below(whole.length), random.below(256));
      yield whole.subarray(0, random.below(whole.length));
    }
  }
  for (let round = 0; round < 50; round++)
    yield Uint8Array.from({ length: random.below(200) }, () => random.below(256));
}
