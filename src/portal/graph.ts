import { jobConditions, parseDependency } from '../core/jobs/dependency.ts';
import type { Graph } from './api/schemas.ts';
import type { JobTable, Row } from './job-table.ts';

const MOST_JOBS = 60;

interface Edge {
  from: Row;
  to: Row;
  kind: string;
}

/** A job drops each condition that it has met, so these are read from its request. */
function edgesInto(to: Row, table: JobTable): Edge[] {
  return jobConditions(parseDependency(to.job.spec.dependency)).flatMap(({ kind, target }) => {
    const from = table.rowOf(target.id);
    return from && from !== to ? [{ from, to, kind }] : [];
  });
}

/** The jobs that are joined to one by dependencies in either direction, the nearest first. */
export function graphAround(id: number, table: JobTable): Graph {
  const edges = table.newestFirst().flatMap((row) => edgesInto(row, table));
  const [into, outOf] = [Map.groupBy(edges, ({ to }) => to), Map.groupBy(edges, ({ from }) => from)];
  const start = table.rowOf(id);
  const found = new Set(start ? [start] : []);
  let partial = false;
  for (const row of found) {
    const neighbours = [into.get(row)?.map(({ from }) => from) ?? [], outOf.get(row)?.map(({ to }) => to) ?? []];
    for (const other of neighbours.flat()) {
      if (found.size < MOST_JOBS) found.add(other);
      else partial ||= !found.has(other);
    }
  }
  return {
    jobs: [...found]
      .sort((a, b) => a.id - b.id)
      .map((row) => ({ id: String(row.id), name: row.job.spec.name, state: row.state })),
    edges: edges
      .filter(({ from, to }) => found.has(from) && found.has(to))
      .map(({ from, to, kind }) => ({ from: String(from.id), to: String(to.id), kind })),
    partial,
  };
}
