import { existsSync } from 'node:fs';

const GLIBC_LOADERS = ['/lib64/ld-linux-x86-64.so.2', '/lib/ld-linux-aarch64.so.1'];

/**
 * The command that runs the runtime on the image's loader and C library instead of those that it brought along.
 * Only then can it load the image's other libraries, which may need a newer glibc, and belong with their own.
 */
export function onImageLibraries(program: string): string[] {
  const loader = GLIBC_LOADERS.find((path) => existsSync(path));
  if (!loader) throw new Error('this image has no glibc, and without that sluice cannot load its libraries');
  // To the loader, the main program has the empty name.
  return [loader, '--inhibit-rpath', '', program];
}
