// Prometheus's text format.

export type Labels = Record<string, string>;
type Series = [labels: Labels, value: number, suffix?: string];

export interface Metric {
  name: string;
  type: 'gauge' | 'counter' | 'histogram';
  help: string;
  series: Series[];
}

export const CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

function metricOf(type: Metric['type']): (name: string, help: string, value: number | Series[]) => Metric {
  return (name, help, value) => ({ name, type, help, series: typeof value === 'number' ? [[{}, value]] : value });
}

export const gauge = metricOf('gauge');
export const counter = metricOf('counter');
export const histogram = metricOf('histogram');

export class Distribution {
  private readonly buckets: { bound: number; count: number }[];
  private sum = 0;

  constructor(bounds: readonly number[]) {
    this.buckets = [...bounds, Infinity].map((bound) => ({ bound, count: 0 }));
  }

  add(value: number): void {
    this.sum += value;
    for (const bucket of this.buckets) if (value <= bucket.bound) bucket.count++;
  }

  series(labels: Labels = {}): Series[] {
    const buckets = this.buckets.map(
      ({ bound, count }): Series => [{ ...labels, le: bound === Infinity ? '+Inf' : String(bound) }, count, '_bucket'],
    );
    return [...buckets, [labels, this.sum, '_sum'], [labels, this.buckets.at(-1)?.count ?? 0, '_count']];
  }
}

function formatLabels(labels: Labels): string {
  const quoted = (text: string): string => text.toWellFormed().replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${quoted(value)}"`)
    .join();
}

/** @param common Added to every series. */
export function formatMetrics(metrics: readonly Metric[], common: Labels): string {
  const lines = metrics.flatMap(({ name, type, help, series }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...series.map(
      ([labels, value, suffix = '']) => `${name}${suffix}{${formatLabels({ ...common, ...labels })}} ${value}`,
    ),
  ]);
  return `${lines.join('\n')}\n`;
}
