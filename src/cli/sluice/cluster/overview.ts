import { existsSync } from 'node:fs';
import type { ClusterOverview } from '../../../clusters/cluster.ts';
import { clusterPaths } from '../../../clusters/home.ts';
import { type CommandLine, say } from '../verb.ts';
import { type ClusterView, clusterView } from '../views/cluster.ts';

/** Every command that leaves a cluster in some state prints the same JSON as `cluster describe`. */
export function reportCluster(
  line: CommandLine,
  overview: ClusterOverview,
  format: (view: ClusterView) => string,
): void {
  const { file, state } = clusterPaths(overview.config.name);
  line.report(clusterView(overview, { file: existsSync(file) ? file : null, stateDirectory: state }), format);
  for (const notice of overview.notices) say(notice);
}
