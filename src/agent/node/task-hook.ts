import { closeSync } from 'node:fs';
import { pipeFromChild, type Source } from '../../platform/pipes.ts';
import type { ProcessSpec } from '../../platform/processes/spawn.ts';
import type { Family, Supervisor } from '../../platform/processes/supervisor.ts';
import { decodeText } from '../../platform/text.ts';
import type { Exit } from '../../slurm/job.ts';
import { LIMITS } from '../../slurm/limits.ts';

/** Reads to the end, and keeps no more than an environment could take. */
async function collect(source: Source): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of source.chunks()) {
    length += chunk.length;
    if (length <= LIMITS.environmentBytes) chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

/** A `--task-prolog` or `--task-epilog`, whose standard output is kept from the task's. */
export class TaskHook {
  readonly family: Family;
  private readonly output: Promise<string>;

  /** Throws a SystemError if it cannot be started. */
  constructor(supervisor: Supervisor, { stdio: [stdin, , stderr], ...spec }: ProcessSpec) {
    const { childEnd, source } = pipeFromChild();
    this.output = collect(source);
    try {
      this.family = supervisor.start({ ...spec, stdio: [stdin, childEnd, stderr], hasTerminal: false });
    } finally {
      closeSync(childEnd);
    }
  }

  /** What it left running is killed. */
  async finish(): Promise<{ exit: Exit; output: string }> {
    const exit = await this.family.exited;
    await this.family.kill();
    return { exit, output: await this.output };
  }
}
