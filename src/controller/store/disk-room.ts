import { randomBytes } from 'node:crypto';
import { rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const RESERVE_BYTES = 2 * 1024 ** 2;
/** Well above the reserve, so that giving it up does not look like room. */
const LEAST_FREE_BYTES = 4 * RESERVE_BYTES;
const PIECE_BYTES = 256 * 1024;

/**
 * Watches the room on the store's disk. Before that runs out, the controller takes and starts no more jobs, and gives
 * up a file that it keeps for the purpose. That leaves enough to answer, to cancel, and to record how jobs end.
 */
export class DiskRoom {
  private readonly reserve: string;
  private isReserved = false;

  constructor(private readonly folder: string) {
    this.reserve = join(folder, 'reserve');
    this.shortage();
  }

  /** What to tell users, for as long as room is short. */
  shortage(): string | undefined {
    if (this.freeBytes() >= LEAST_FREE_BYTES) {
      if (!this.isReserved) this.makeReserve();
      return undefined;
    }
    rmSync(this.reserve, { force: true });
    this.isReserved = false;
    return `the disk that holds ${this.folder} is full: no job is accepted or started until it has room`;
  }

  private freeBytes(): number {
    try {
      const { blocks, bsize, bfree, bavail } = statfsSync(this.folder);
      // Some file systems have no size. On others root may use more than the rest.
      return blocks === 0 ? Infinity : bsize * (process.getuid?.() === 0 ? bfree : bavail);
    } catch {
      return Infinity;
    }
  }

  private makeReserve(): void {
    this.isReserved = true;
    if (statSync(this.reserve, { throwIfNoEntry: false })?.size === RESERVE_BYTES) return;
    try {
      // Random, since zeros take no room where files are compressed.
      writeFileSync(this.reserve, Buffer.alloc(RESERVE_BYTES, randomBytes(PIECE_BYTES)));
    } catch {
      // As under a quota. Without a reserve, a failed write ends the controller, which loses nothing either.
      rmSync(this.reserve, { force: true });
    }
  }
}
