import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { REPOSITORY } from '../../test/support/repository.ts';
import { Site } from '../support/site.ts';

/** Keeps clear of a test bed that is up already. */
const PORT_OFFSET = '70';

/** Starts a real Slurm of its own, with the settings that make it fastest. */
export function startSlurm(cleanUp: AsyncDisposableStack): Site {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  const env = { TESTBED_PORT_OFFSET: PORT_OFFSET, ...process.env, TESTBED_DIR: folder, TESTBED_SLURM_EAGER: '1' };
  const bed = (verb: string): void => {
    execFileSync(join(REPOSITORY, 'test/testbed/slurm.sh'), [verb], { env, stdio: ['ignore', 2, 2] });
  };
  const site = cleanUp.use(new Site());
  Object.assign(site.env, { PATH: '/usr/bin:/bin', SLURM_CONF: join(folder, 'slurm/etc/slurm.conf') });
  cleanUp.defer(() => {
    bed('down');
    rmSync(folder, { recursive: true });
  });
  bed('up');
  return site;
}
