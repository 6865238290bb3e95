// The pod's end of `sluice cp`, which cannot count on the image to have tar.

import { decodeArchive, encodeArchive, readEntries } from '../../platform/archive/stream.ts';
import { listTree } from '../../platform/archive/tree.ts';
import { landingFor, unpack } from '../../platform/archive/unpack.ts';
import { writeAll } from '../../platform/stdio.ts';
import { chunksOf } from '../../platform/streams.ts';
import { CommandError } from '../../slurm/errors.ts';

/** `pack PATH` writes an archive to standard output. `unpack DESTINATION NAME` reads one from standard input. */
export async function main([action, path, name = '']: string[]): Promise<number> {
  if (action === 'pack' && path) {
    for await (const chunk of encodeArchive(readEntries(path, listTree(path)))) writeAll(1, chunk);
  } else if (action === 'unpack' && path) {
    await unpack(decodeArchive(chunksOf(0)), landingFor(path, name));
  } else {
    throw new CommandError('this program is started by "sluice cp", not by hand', 2);
  }
  return 0;
}
