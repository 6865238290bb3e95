import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../../test/support/repository.ts';
import { Sandbox, until } from '../../test/support/sandbox.ts';
import { median, verify } from './figures.ts';

const PATIENCE = { patienceMs: 900_000, longestPauseMs: 200 };

/** Appends its number and the time, so that a task which ran twice shows. It starts no other program. */
export const TASK = './task.sh';
const TASK_TEXT = '#!/bin/bash\necho "${1:-${SLURM_ARRAY_TASK_ID:-$SLURM_JOB_ID}} $EPOCHREALTIME" >> marks\n';

/** With room for arrays of any size. */
export function referenceCluster(): string {
  return readFileSync(join(REPOSITORY, 'test/conformance/cluster.yaml'), 'utf8').replace(/^maxArraySize.*/m, '');
}

/** In milliseconds since 1970, as the tasks tell it. */
function wallClock(): number {
  return performance.timeOrigin + performance.now();
}

export function lineCount(text: string): number {
  return text.split('\n').length - 1;
}

/** A user of one cluster, sluice's or Slurm's. */
export class Site extends Sandbox {
  constructor() {
    super();
    this.write(TASK, TASK_TEXT);
  }

  /** Runs a command that must succeed, with as little around it as can be. */
  time(...argv: string[]): { milliseconds: number; stdout: string } {
    const program = Bun.which(argv[0] ?? '', { PATH: this.env.PATH }) ?? '';
    const began = performance.now();
    const result = Bun.spawnSync([program, ...argv.slice(1)], { cwd: this.work, env: this.env });
    const milliseconds = performance.now() - began;
    if (!result.success) throw new Error(`${argv.join(' ')} failed:\n${result.stderr.toString()}`);
    return { milliseconds, stdout: result.stdout.toString() };
  }

  /** The median time of a command that must print so many lines. */
  typicalTime(rounds: number, lines: number, ...argv: string[]): number {
    const runs = Array.from({ length: rounds }, () => this.time(...argv));
    for (const { stdout } of runs) verify(`lines from ${argv.join(' ')}`, lineCount(stdout), lines);
    return median(runs.map((run) => run.milliseconds));
  }

  sbatch(...args: string[]): string {
    return this.time('sbatch', '--parsable', ...args).stdout.trim();
  }

  /** Waits until so many tasks have run and the queue is empty. Gives when each ran, which must be exactly once. */
  async collectMarks(tasks: number): Promise<number[]> {
    const read = (): string => (this.exists('marks') ? this.read('marks') : '');
    await until(() => lineCount(read()) >= tasks, `${tasks} tasks to run`, PATIENCE);
    await this.awaitEmptyQueue();
    const lines = read().trimEnd().split('\n');
    rmSync(this.path('marks'));
    verify('runs of tasks', lines.length, tasks);
    verify('tasks that ran', new Set(lines.map((line) => line.split(' ')[0])).size, tasks);
    return lines.map((line) => Number(line.split(' ')[1]) * 1000);
  }

  /** Milliseconds from the start of `submit` until the last of its tasks runs. */
  async timeToLast(tasks: number, submit: () => unknown): Promise<number> {
    const began = wallClock();
    await submit();
    return (await this.collectMarks(tasks)).reduce((last, time) => Math.max(last, time)) - began;
  }

  /** In a job on so many nodes, the times of steps that run `hostname` on each. */
  async timeSteps(nodes: number, rounds: number): Promise<number[]> {
    const step = `srun -N${nodes} -n${nodes} hostname`;
    const loop = `for ((i = 0; i < ${rounds}; i++)); do
      began=$EPOCHREALTIME; ${step} > "hosts.$i" || exit; echo "$began $EPOCHREALTIME" >> times
    done`;
    this.write('times', '');
    this.sbatch(`-N${nodes}`, this.write('steps.sh', `#!/bin/bash\n${loop}\nexec ${TASK}\n`));
    await this.collectMarks(1);
    return this.read('times')
      .trimEnd()
      .split('\n')
      .map((line, round) => {
        verify('nodes that ran a task', new Set(this.read(`hosts.${round}`).trimEnd().split('\n')).size, nodes);
        const [began = 0, ended = 0] = line.split(' ').map(Number);
        return (ended - began) * 1000;
      });
  }

  async cancelAll(): Promise<void> {
    this.time('scancel', `--user=${process.getuid?.()}`);
    await this.awaitEmptyQueue();
  }

  private async awaitEmptyQueue(): Promise<void> {
    await until(() => this.time('squeue', '--noheader').stdout === '', 'the queue to empty', PATIENCE);
  }
}
