import { basename, join } from 'node:path';

const ENTRY_POINTS = ['src/cli/main.ts', 'src/cli/install-runtime.ts'];

/** The runtime bundle of the source in a folder: the same bytes wherever that folder is. */
export async function buildRuntimeBundle(root: string): Promise<Uint8Array> {
  const { outputs } = await Bun.build({
    entrypoints: ENTRY_POINTS.map((path) => join(root, path)),
    target: 'bun',
    format: 'esm',
    splitting: true,
    minify: { whitespace: true, syntax: true },
  });
  const files = await Promise.all(outputs.map(async (file) => [basename(file.path), await file.text()] as const));
  files.sort(([a], [b]) => (a < b ? -1 : 1));
  return Bun.gzipSync(JSON.stringify(Object.fromEntries(files)), { level: 9 });
}
