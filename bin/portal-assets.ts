import { basename, join } from 'node:path';
import type { PortalAssets } from '../src/portal/assets.ts';

/** The examples that are jobs and need no other file. */
async function readTemplates(root: string): Promise<PortalAssets['templates']> {
  const paths = [...new Bun.Glob('examples/*.sh').scanSync({ cwd: root, absolute: true })].sort();
  const examples = paths.map(async (path) => ({ name: basename(path), script: await Bun.file(path).text() }));
  return (await Promise.all(examples)).filter(({ script }) => /^#SBATCH/m.test(script));
}

/** All that the portal's page loads, for the compiler to put into the program. */
export async function buildPortalAssets(root: string): Promise<PortalAssets> {
  const { outputs } = await Bun.build({
    entrypoints: ['main.tsx', 'styles/main.css'].map((name) => join(root, 'src/portal/page', name)),
    target: 'browser',
    // Bun reads no tsconfig.json under node_modules, where an installed sluice lies.
    jsx: { runtime: 'automatic', importSource: 'preact', development: false },
    minify: true,
  });
  const read = async (extension: string): Promise<string> =>
    (await outputs.find(({ path }) => path.endsWith(extension))?.text()) ?? '';
  return { script: await read('.js'), style: await read('.css'), templates: await readTemplates(root) };
}
