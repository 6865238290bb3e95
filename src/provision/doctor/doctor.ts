import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { clusterExists, clusterPaths, isRealSlurm } from '../../clusters/home.ts';
import { podAccess } from '../../clusters/pod-access.ts';
import { requireCluster } from '../../clusters/registry.ts';
import { readSettings } from '../../clusters/settings.ts';
import { isRoot } from '../../clusters/system.ts';
import { findTool } from '../../platform/run-tool.ts';
import { commandDirectory, SLUICE_VERSION } from '../../platform/self.ts';
import { typeOfCluster } from '../provisioners.ts';
import { type Check, ok, type Verdict, warning } from './finding.ts';
import { runningChecks } from './running.ts';

const ADD_COMMANDS = 'eval "$(sluice env)"';

function slurmCommands(): Verdict {
  const found = findTool('sbatch');
  if (!found) return ok(`sbatch and the rest are not on PATH; ${ADD_COMMANDS} adds them`);
  if (dirname(realpathSync(found)) === commandDirectory()) return ok('sbatch and the rest are this sluice');
  return warning(`sbatch is ${found}, which is not this sluice: ${ADD_COMMANDS} puts ours first`);
}

async function clusterChecks(name: string): Promise<Check[]> {
  if (!clusterExists(name)) return [];
  // Neither a pod nor a user of a system cluster can see the cluster's files.
  if (podAccess()?.cluster === name || (clusterPaths(name).system && !isRoot()))
    return runningChecks(name, { needs: [] });
  const type = typeOfCluster(name);
  if (type === 'local') return (await import('./local.ts')).localChecks(name);
  if (type === 'slurm') return (await import('./slurm.ts')).slurmChecks(name);
  return (await import('./kubernetes.ts')).kubernetesChecks(name);
}

/** From this machine's own files outwards. */
export async function checksFor(name: string): Promise<Check[]> {
  const known = (): Verdict => {
    requireCluster(name);
    return ok(`${name}, from sluice ${SLUICE_VERSION}`);
  };
  return [
    { name: 'settings', run: async () => ok(`${Object.keys(await readSettings()).length} are set`) },
    ...(isRealSlurm(name) ? [] : [{ name: 'commands', run: slurmCommands }]),
    { name: 'cluster', run: known },
    ...(await clusterChecks(name)),
  ];
}
