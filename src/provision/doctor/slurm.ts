import { withCluster } from '../../clusters/open.ts';
import { counted } from '../../core/wording.ts';
import { type Check, ok, type Verdict } from './finding.ts';

export function slurmChecks(name: string): Check[] {
  const answers = async (): Promise<Verdict> => {
    const { nodes } = await withCluster(name, (cluster) => cluster.describe(), { isUnattended: true });
    return ok(`Slurm answers, and has ${counted(nodes.length, 'node')}`);
  };
  return [{ name: 'slurm', run: answers, ifSilent: 'the login node or its Slurm controller may be down' }];
}
