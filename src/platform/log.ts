import { printError } from './stdio.ts';

export type LogLevel = 'info' | 'warning' | 'error';

export interface LogEntry {
  level: LogLevel;
  /** What programs select it by, such as `job.ended`. */
  event?: string;
  message: string;
  [field: string]: string | number | undefined;
}

export type LogRecord = LogEntry & { time: string };
export type LogSink = (records: readonly LogRecord[]) => void;

export const plainLog: LogSink = (records) =>
  printError(records.map(({ time, message }) => `${time} ${message}\n`).join(''));

let sinks = [plainLog];

export function jsonLines(records: readonly LogRecord[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** Until this is called, the log is plain text on standard error. */
export function logTo(sink: LogSink): void {
  sinks = [sink];
}

export function alsoLogTo(sink: LogSink): void {
  sinks.push(sink);
}

/** A full disk must not turn a remark into a failure. */
export function logEntries(entries: readonly LogEntry[]): void {
  const time = new Date().toISOString();
  const records = entries.map((entry) => ({ time, ...entry }));
  for (const sink of sinks) {
    try {
      sink(records);
    } catch {
      // There is nowhere else to say it.
    }
  }
}

export function log(message: string, level: LogLevel = 'warning', event?: string): void {
  logEntries([{ level, event, message }]);
}
