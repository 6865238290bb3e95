import { PROTOCOL_VERSION, versionConflict } from './version.ts';

/** One byte of version, then the lengths of the JSON and of the raw bytes that follow it. */
const HEADER_BYTES = 9;

export const NO_BYTES: Uint8Array = new Uint8Array(0);

export interface Frame {
  message: unknown;
  bytes: Uint8Array;
}

export function encodeFrame({ message, bytes }: Frame): Uint8Array {
  const json = JSON.stringify(message);
  const jsonLength = Buffer.byteLength(json);
  const frame = Buffer.allocUnsafe(HEADER_BYTES + jsonLength + bytes.length);
  frame.writeUInt8(PROTOCOL_VERSION, 0);
  frame.writeUInt32BE(jsonLength, 1);
  frame.writeUInt32BE(bytes.length, 5);
  frame.write(json, HEADER_BYTES);
  frame.set(bytes, HEADER_BYTES + jsonLength);
  return frame;
}

/** Cuts a byte stream into frames. Throws on a stream that is not ours. */
export class FrameReader {
  private chunks: Uint8Array[] = [];
  private buffered = 0;
  private needed = HEADER_BYTES;

  constructor(private readonly maxFrameBytes: number) {}

  read(chunk: Uint8Array): Frame[] {
    this.chunks.push(chunk);
    this.buffered += chunk.length;
    if (this.buffered < this.needed) return [];

    const frames: Frame[] = [];
    let rest = Buffer.concat(this.chunks);
    this.needed = this.frameLength(rest);
    while (rest.length >= this.needed) {
      const jsonEnd = HEADER_BYTES + rest.readUInt32BE(1);
      const message: unknown = JSON.parse(rest.toString('utf8', HEADER_BYTES, jsonEnd));
      frames.push({ message, bytes: rest.subarray(jsonEnd, this.needed) });
      rest = rest.subarray(this.needed);
      this.needed = this.frameLength(rest);
    }
    this.chunks = rest.length > 0 ? [rest] : [];
    this.buffered = rest.length;
    return frames;
  }

  private frameLength(data: Buffer): number {
    if (data.length < HEADER_BYTES) return HEADER_BYTES;
    const conflict = versionConflict(data.readUInt8(0));
    if (conflict) throw new Error(conflict);
    const length = HEADER_BYTES + data.readUInt32BE(1) + data.readUInt32BE(5);
    if (length > this.maxFrameBytes) throw new Error(`a message of ${length} bytes is too large`);
    return length;
  }
}
