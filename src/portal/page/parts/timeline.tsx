import type { VNode } from 'preact';
import { phaseOf } from '../../api/phase.ts';
import type { Timeline } from '../../api/schemas.ts';
import { formatClock, formatCount, formatWhen, inWords, percent } from '../format.ts';
import { jobUrl } from '../router.ts';
import { Empty } from './frames.tsx';

const TICKS = [0, 1, 2, 3, 4];
const DAY_MS = 86_400_000;
const MOST_LANES_WITH_NAMES = 2;

type Run = Timeline['runs'][number];

/**
 * Jobs that share a node at one time go in different lanes. Whenever the node is empty, a new set of lanes begins.
 * @param runs In order of their starts.
 */
function lanesOf(runs: readonly Run[]): Run[][][] {
  const stretches: Run[][][] = [];
  let lanes: Run[][] = [];
  for (const run of runs) {
    const isFree = (lane: Run[]): boolean => (lane.at(-1)?.to ?? '') <= run.from;
    if (lanes.every(isFree)) {
      lanes = [];
      stretches.push(lanes);
    }
    const free = lanes.find(isFree);
    if (free) free.push(run);
    else lanes.push([run]);
  }
  return stretches;
}

export function TimelineChart({ timeline: { from, to, runs, leftOut } }: { timeline: Timeline }): VNode {
  if (runs.length === 0) return <Empty title="No job ran in this time" />;
  const [start, length] = [Date.parse(from), Date.parse(to) - Date.parse(from)];
  const byNode = [...Map.groupBy(runs, ({ node }) => node)];
  const bar = (run: Run, lane: number, lanes: number): VNode => {
    const [left, right] = [Math.max(0, Date.parse(run.from) - start), Date.parse(run.to) - start];
    const place = { right: percent(length - right, length), width: percent(right - left, length) };
    return (
      <a
        key={run.job}
        class={phaseOf(run.state)}
        href={jobUrl(run.job)}
        title={`${run.job} ${run.name}: ${inWords(run.state)}, from ${formatWhen(run.from)}`}
        // There may be thousands, and the list of jobs leads to the same pages.
        tabIndex={-1}
        style={{ ...place, top: percent(lane, lanes), height: percent(1, lanes) }}
      >
        {lanes <= MOST_LANES_WITH_NAMES && right - left > length / 25 && run.name}
      </a>
    );
  };
  return (
    <div class="timeline">
      <div class="tracks">
        {byNode
          .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
          .map(([node, own]) => (
            <div class="track" key={node}>
              <span title={node}>{node}</span>
              <div>
                {lanesOf(own).flatMap((lanes) =>
                  lanes.flatMap((lane, at) => lane.map((run) => bar(run, at, lanes.length))),
                )}
              </div>
            </div>
          ))}
      </div>
      <div class="ticks">
        {TICKS.map((tick) => (
          <span key={tick}>
            {(length > DAY_MS ? formatWhen : formatClock)(start + (length * tick) / (TICKS.length - 1))}
          </span>
        ))}
      </div>
      {leftOut > 0 && <p class="muted">The {formatCount(leftOut)} shortest runs are left out.</p>}
    </div>
  );
}
