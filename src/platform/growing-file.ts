import { open, stat } from 'node:fs/promises';
import { errorCode } from './system-error.ts';
import { encodeText } from './text.ts';

const CHUNK_BYTES = 256 * 1024;

function absent(error: unknown): undefined {
  if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
  throw error;
}

/** A file that is read while it is being written. It is not kept open, as an array may have thousands. */
export class GrowingFile {
  private readonly path: Buffer;

  /** @param offset Where reading starts. */
  constructor(
    path: string,
    private offset = 0,
  ) {
    this.path = encodeText(path);
  }

  async exists(): Promise<boolean> {
    return (await stat(this.path).catch(absent)) !== undefined;
  }

  /** By this many bytes, or else to the start. */
  rewind(bytes = this.offset): void {
    this.offset = Math.max(0, this.offset - bytes);
  }

  /** What has been added since the last call. Devices and pipes, such as `/dev/null`, are left alone. */
  async *readNew(): AsyncGenerator<Uint8Array> {
    const status = await stat(this.path).catch(absent);
    if (!status?.isFile()) return;
    if (status.size < this.offset) this.rewind();
    if (status.size === this.offset) return;
    await using file = await open(this.path).catch(absent);
    while (file && this.offset < status.size) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, status.size - this.offset));
      const { bytesRead } = await file.read(buffer, 0, buffer.length, this.offset);
      if (bytesRead === 0) return;
      this.offset += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
}
