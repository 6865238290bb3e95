import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { log } from '../platform/log.ts';
import type { Report } from '../protocol/agent-api.ts';
import { messageOf } from '../slurm/errors.ts';

/** A line that a crash cut short is skipped. */
function readSpool(path: string): Report[] {
  if (!existsSync(path)) return [];
  return readFileSync(path, 'utf8')
    .split('\n')
    .flatMap((line) => {
      try {
        return [JSON.parse(line) as Report];
      } catch {
        return [];
      }
    });
}

/** The reports that no controller has acknowledged, in order. They go to disk only when none is there to take them. */
export class Outbox {
  readonly reports: Report[];
  private readonly path: string;
  /** How many of the first reports are on disk. */
  private spooled: number;

  constructor(directory: string) {
    this.path = join(directory, 'reports.jsonl');
    this.reports = readSpool(this.path);
    this.spooled = this.reports.length;
  }

  spool(): void {
    const lines = this.reports.slice(this.spooled).map((report) => `\n${JSON.stringify(report)}`);
    if (lines.length === 0) return;
    try {
      appendFileSync(this.path, lines.join(''), { mode: 0o600, flush: true });
      this.spooled = this.reports.length;
    } catch (error) {
      log(`cannot save reports: ${messageOf(error)}`);
    }
  }

  /** Removes and gives the first reports. */
  acknowledge(count: number): Report[] {
    if (this.spooled > 0) rmSync(this.path, { force: true });
    this.spooled = 0;
    return this.reports.splice(0, count);
  }
}
