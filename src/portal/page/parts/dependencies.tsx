import type { VNode } from 'preact';
import type { Graph } from '../../api/schemas.ts';
import { useApi } from '../live.ts';
import { jobUrl } from '../router.ts';
import { Empty, When } from './frames.tsx';
import { State } from './marks.tsx';

const BOX = { width: 170, height: 58 };
const PASSAGE_HEIGHT = 20;
const STEP = { x: 270, y: 78 };

interface Point {
  x: number;
  y: number;
}

type Edge = Graph['edges'][number];

interface Layout {
  jobs: Map<string, Point>;
  /** For each edge, the places that it starts at, passes through and ends at. */
  routes: { kind: string; places: Point[] }[];
}

/**
 * Each job goes one column to the right of the last that it waits for. An edge takes a place of its own in each column
 * that it passes, so that it runs behind no job.
 */
function layOut({ jobs, edges }: Graph): Layout {
  const depths = new Map(jobs.map(({ id }) => [id, 0]));
  const depthOf = (id: string): number => depths.get(id) ?? 0;
  for (let round = 1; round < jobs.length; round++) {
    for (const { from, to } of edges) depths.set(to, Math.max(depthOf(to), depthOf(from) + 1));
  }
  const heights = new Map<number, number>();
  const placeIn = (depth: number, height: number): Point => {
    const y = heights.get(depth) ?? 0;
    heights.set(depth, y + height);
    return { x: depth * STEP.x, y: y + (height - STEP.y) / 2 };
  };
  const places = new Map(jobs.map(({ id }) => [id, placeIn(depthOf(id), STEP.y)]));
  const route = ({ from, to }: Edge): Point[] => {
    const length = depthOf(to) - depthOf(from) - 1;
    const passed = Array.from({ length }, (_, at) => placeIn(depthOf(from) + at + 1, PASSAGE_HEIGHT));
    return [places.get(from) ?? [], passed, places.get(to) ?? []].flat();
  };
  return { jobs: places, routes: edges.map((edge) => ({ kind: edge.kind, places: route(edge) })) };
}

function Arrow({ kind, places }: Layout['routes'][number]): VNode | null {
  const [first, second, ...rest] = places.map(({ x, y }) => ({ x, y: y + BOX.height / 2 }));
  if (!first || !second) return null;
  const bend = (STEP.x - BOX.width) / 2;
  const curves = [second, ...rest].map(({ x, y }, at, all) => {
    const before = all[at - 1] ?? first;
    return `h${BOX.width}C${x - bend} ${before.y} ${x - bend} ${y} ${x} ${y}`;
  });
  return (
    <>
      <path d={`M${first.x} ${first.y}${curves.join('')}m-7 -4l6 4l-6 4`} />
      <text x={second.x - bend} y={(first.y + second.y) / 2 - 5}>
        {kind}
      </text>
    </>
  );
}

function Drawing({ graph, current }: { graph: Graph; current?: string }): VNode {
  const { jobs: places, routes } = layOut(graph);
  const all = routes.flatMap((route) => route.places);
  const width = Math.max(...all.map(({ x }) => x)) + BOX.width;
  const height = Math.max(...all.map(({ y }) => y)) + BOX.height;
  return (
    <div class="scrolling">
      <div class="graph">
        <svg width={width} height={height} aria-hidden="true">
          {routes.map((route, at) => (
            <Arrow key={at} {...route} />
          ))}
        </svg>
        {graph.jobs.map(({ id, name, state }) => {
          const { x = 0, y = 0 } = places.get(id) ?? {};
          const waits = graph.edges.filter(({ to }) => to === id).map(({ from, kind }) => `${kind}:${from}`);
          return (
            <a
              key={id}
              href={`${jobUrl(id)}?tab=dependencies`}
              title={[name, ...waits].join(' ')}
              aria-current={id === current || undefined}
              style={{ left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` }}
            >
              <b>{name}</b>
              <span>
                <State state={state} /> <span class="muted">{id}</span>
              </span>
            </a>
          );
        })}
      </div>
      {graph.partial && <p class="muted">These are the nearest {graph.jobs.length} jobs. Choose one to see further.</p>}
    </div>
  );
}

export function Dependencies({ id }: { id: string }): VNode {
  return (
    <When has={useApi<Graph>(`/jobs/${id}/graph`)}>
      {(graph) =>
        graph.edges.length > 0 ? (
          <Drawing graph={graph} current={id.split('_')[0]} />
        ) : (
          <Empty title="It waits for no job, and none waits for it">
            <code>--dependency=afterok:{id}</code> makes a job wait for this one.
          </Empty>
        )
      }
    </When>
  );
}
