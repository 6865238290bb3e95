import { chmod, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

async function openUp(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries) if (entry.isDirectory()) await openUp(join(folder, entry.name));
}

/** An overlay leaves folders that even their owner may not enter. */
export async function removeTree(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove().catch(() => openUp(folder).then(remove));
}
