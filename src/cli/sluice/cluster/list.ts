import { isControllerRunning } from '../../../clusters/controller-process.ts';
import { clusterNames } from '../../../clusters/registry.ts';
import { storedConfig } from '../../../provision/local/inspect.ts';
import { messageOf } from '../../../slurm/errors.ts';
import { JSON_FLAG, say, type Verb } from '../verb.ts';
import { formatTable } from '../views/text.ts';

interface Listing {
  name: string;
  current: boolean;
  state: 'running' | 'stopped';
  type: string | null;
  nodeCount: number | null;
  error: string | null;
}

/** One broken file does not hide the other clusters. */
function listing(name: string, current: string): Listing {
  const known = { name, current: name === current, state: isControllerRunning(name) ? 'running' : 'stopped' } as const;
  try {
    const { type, nodes } = storedConfig(name);
    return { ...known, type, nodeCount: nodes.length, error: null };
  } catch (error) {
    return { ...known, type: null, nodeCount: null, error: messageOf(error) };
  }
}

function formatListings(listings: readonly Listing[]): string {
  return formatTable(listings, {
    NAME: ({ name, current }) => (current ? `${name}*` : name),
    TYPE: ({ type }) => type,
    STATE: ({ state }) => state,
    NODES: ({ nodeCount }) => nodeCount,
  });
}

export const verb: Verb = {
  details: '\nA star marks the current one. None of them is started.',
  flags: [JSON_FLAG],
  run(line) {
    const listings = clusterNames().map((name) => listing(name, line.cluster));
    line.report(listings, formatListings);
    for (const { error } of listings) if (error) say(error);
    return 0;
  },
};
