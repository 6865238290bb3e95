import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { formatClock, formatWhen } from '../format.ts';
import { useStore } from '../store.ts';
import { theme } from '../theme.ts';

const HEIGHT = 150;
/** Round amounts of time, in seconds. */
export const TIME_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 21_600, 43_200, 86_400, 604_800,
];
/** Round amounts of memory, in megabytes. */
export const MEMORY_STEPS = Array.from({ length: 30 }, (_, power) => 2 ** power);

interface ChartOf {
  title: string;
  note?: string;
  /** In seconds. */
  times: number[];
  values: (number | null)[];
  format: (value: number) => string;
  steps?: number[];
  /** Without it, the times are moments. */
  formatTime?: (second: number) => string;
  /** Drawn as a dashed line. */
  limit?: { label: string; value: number };
  bars?: boolean;
}

function optionsFor({ title, format, formatTime, steps, limit, bars }: ChartOf, element: HTMLElement): uPlot.Options {
  const colour = (name: string): string => getComputedStyle(element).getPropertyValue(name);
  const axis = { stroke: colour('--muted'), font: `11px ${colour('--sans')}`, ticks: { show: false } };
  const value = (_: uPlot, amount: number | null): string => (amount === null ? '–' : format(amount));
  const line: uPlot.Series = bars
    ? { paths: uPlot.paths.bars?.({ size: [1, 12] }), fill: colour('--accent'), width: 0 }
    : { fill: `${colour('--accent')}22`, width: 1.5 };
  const time: uPlot.Axis = formatTime
    ? { incrs: TIME_STEPS, values: (_, ticks) => ticks.map(formatTime) }
    : { values: (_, ticks, __, ___, step) => ticks.map((tick) => formatTick(tick, step)) };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 16, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: { x: { time: !formatTime }, y: { range: (_, __, most) => [0, Math.max(most, 1) * 1.05] } },
    axes: [
      { ...axis, ...time, size: 26, space: 64, grid: { show: false } },
      {
        ...axis,
        size: 46,
        incrs: steps,
        values: (_, ticks) => ticks.map(format),
        grid: { stroke: colour('--line'), width: 1 },
      },
    ],
    series: [
      { label: 'At', value: (_, at: number | null) => (at === null ? '–' : (formatTime ?? formatMoment)(at)) },
      { label: title, value, stroke: colour('--accent'), points: { show: false }, ...line },
      ...(limit
        ? [{ label: limit.label, value, stroke: colour('--muted'), dash: [4, 4], points: { show: false } }]
        : []),
    ],
  };
}

function formatMoment(second: number): string {
  return formatWhen(second * 1000);
}

function formatTick(second: number, step: number): string {
  if (step < 86_400) return formatClock(second * 1000);
  return new Date(second * 1000).toLocaleDateString(undefined, { weekday: 'short' });
}

export function Chart(chart: ChartOf): VNode {
  const { title, note, times, values, limit } = chart;
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const look = useStore(theme);
  const data: uPlot.AlignedData = [times, values, ...(limit ? [times.map(() => limit.value)] : [])];
  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return undefined;
    const made = new uPlot(optionsFor(chart, element), data, element);
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    plot.current = made;
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [look, limit === undefined]);
  useLayoutEffect(() => plot.current?.setData(data));
  return (
    <figure class="chart">
      <figcaption>
        <b>{title}</b> <span class="muted">{note}</span>
      </figcaption>
      <div ref={frame} />
    </figure>
  );
}
