import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../slurm/errors.ts';

export interface Verdict {
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
}

export type Finding = { check: string } & Verdict;

export interface Check {
  name: string;
  /** Earlier checks that must not have failed, or been skipped for that reason. */
  needs?: readonly string[];
  /** To throw is to fail. */
  run(): Verdict | Promise<Verdict>;
  /** What it probably means if there is no answer in time. */
  ifSilent?: string;
}

function verdictOf(status: Verdict['status']): (message: string) => Verdict {
  return (message) => ({ status, message });
}

export const ok = verdictOf('ok');
export const warning = verdictOf('warning');
export const failed = verdictOf('failed');
export const skipped = verdictOf('skipped');

async function judge(check: Check, seconds: number): Promise<Verdict> {
  const silence = failed([`no answer in ${seconds} s`, check.ifSilent].filter(Boolean).join(': '));
  try {
    return await Promise.race([check.run(), sleep(seconds * 1000, silence, { ref: false })]);
  } catch (error) {
    return failed(messageOf(error));
  }
}

/** One after another, so that a fault is reported once, and not again by all that it breaks. */
export async function* runChecks(checks: readonly Check[], seconds: number): AsyncGenerator<Finding> {
  const causes = new Map<string, string>();
  for (const check of checks) {
    const cause = check.needs?.map((name) => causes.get(name)).find(Boolean);
    const verdict = cause ? skipped(`"${cause}" failed`) : await judge(check, seconds);
    if (cause || verdict.status === 'failed') causes.set(check.name, cause ?? check.name);
    yield { check: check.name, ...verdict };
  }
}
