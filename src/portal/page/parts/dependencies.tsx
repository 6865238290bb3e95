import type { VNode } from 'preact';
import type { Graph } from '../../api/schemas.ts';
import { useApi } from '../live.ts';
import { jobUrl } from '../router.ts';
import { Empty, When } from './frames.tsx';
import { State } from './marks.tsx';

const BOX = { width: 170, height: 58 };
const STEP = { x: 270, y: 78 };

interface Point {
  x: number;
  y: number;
}

/** Each job goes one column to the right of the last that it waits for, and columns are centred. */
function layOut({ jobs, edges }: Graph): Map<string, Point> {
  const depths = new Map(jobs.map(({ id }) => [id, 0]));
  for (let round = 1; round < jobs.length; round++) {
    for (const { from, to } of edges) depths.set(to, Math.max(depths.get(to) ?? 0, (depths.get(from) ?? 0) + 1));
  }
  const columns = [...Map.groupBy(jobs, ({ id }) => depths.get(id) ?? 0)];
  const tallest = Math.max(...columns.map(([, column]) => column.length));
  return new Map(
    columns.flatMap(([depth, column]) =>
      column.map(({ id }, at) => [id, { x: depth * STEP.x, y: (at + (tallest - column.length) / 2) * STEP.y }]),
    ),
  );
}

function Arrow({ from, to, kind }: { from?: Point; to?: Point; kind: string }): VNode | null {
  if (!from || !to) return null;
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x - 2, to.y + BOX.height / 2];
  const middle = (x1 + x2) / 2;
  return (
    <>
      <path d={`M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`} />
      <text x={middle} y={(y1 + y2) / 2 - 5}>
        {kind}
      </text>
    </>
  );
}

function Drawing({ graph, current }: { graph: Graph; current?: string }): VNode {
  const places = layOut(graph);
  const width = Math.max(...Array.from(places.values(), ({ x }) => x)) + BOX.width;
  const height = Math.max(...Array.from(places.values(), ({ y }) => y)) + BOX.height;
  return (
    <div class="scrolling">
      <div class="graph">
        <svg width={width} height={height} aria-hidden="true">
          {graph.edges.map(({ from, to, kind }, at) => (
            <Arrow key={at} from={places.get(from)} to={places.get(to)} kind={kind} />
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
