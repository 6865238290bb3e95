import { closeSync, openSync, readSync } from 'node:fs';
import { errorCode } from './system-error.ts';
import { decodeText, encodeText } from './text.ts';

const CHUNK_BYTES = 64 * 1024;

/** Waits even if whoever shares the descriptor has made it non-blocking. */
function readChunk(fd: number): Buffer {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (;;) {
    try {
      return buffer.subarray(0, readSync(fd, buffer));
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') throw error;
      Bun.sleepSync(1);
    }
  }
}

function readToEnd(fd: number, maxBytes: number): string | undefined {
  const chunks: Buffer[] = [];
  for (let size = 0; size <= maxBytes; ) {
    const chunk = readChunk(fd);
    if (chunk.length === 0) return decodeText(Buffer.concat(chunks));
    chunks.push(Buffer.from(chunk));
    size += chunk.length;
  }
  return undefined;
}

/** All that a path or an open descriptor holds, or nothing as soon as that proves to be more than `maxBytes`. */
export function readText(source: string | number, maxBytes: number): string | undefined {
  // Standard input may be a socket, which cannot be opened by name.
  if (source === '/dev/stdin') return readToEnd(0, maxBytes);
  if (typeof source === 'number') return readToEnd(source, maxBytes);
  const fd = openSync(encodeText(source), 'r');
  try {
    return readToEnd(fd, maxBytes);
  } finally {
    closeSync(fd);
  }
}
