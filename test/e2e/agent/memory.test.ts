import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from 'bun:test';
import { StandInController } from '../../support/stand-in-controller.ts';

setDefaultTimeout(60_000);

/** Fills this many megabytes, and keeps them until it is killed or the time is up. */
const hog = (megabytes: number, seconds: number) =>
  `dd if=/dev/zero bs=${megabytes}M count=1 2>/dev/null | sleep ${seconds}`;
const untilKilled = (megabytes: number) => `dd if=/dev/zero of=/dev/null bs=${megabytes}M`;

// The default is cgroups where this user may make them, and sampling elsewhere.
describe.each(['default', 'sampling'])('memory limits by the %s method', (method) => {
  const controller = new StandInController();
  beforeAll(() => controller.startAgent('n1', {}, { SLUICE_AGENT_MEMORY: method }));
  afterAll(() => controller[Symbol.asyncDispose]());

  test('end a job that takes too much', async () => {
    const job = await controller.launch({ script: `#!/bin/bash\n${untilKilled(100)}`, memory: 40 });
    expect(await controller.ending(job)).toMatchObject({ cause: 'outOfMemory', exit: { code: 0, signal: 125 } });
    expect((await controller.endedStep(job, 'batch')).state).toBe('OUT_OF_MEMORY');
    expect(controller.outputOf(job)).toContain(`Detected 1 oom_kill event in StepId=${job.id}.batch.`);
  });

  test('hold a step to the less that it asked for, and spare the job', async () => {
    const job = await controller.launch({ memory: 500 });
    const request = { resources: { memory: { per: 'node', megabytes: 40 } } } as const;
    const step = await controller.startStep(job, untilKilled(100), { request });
    await step.finished;
    expect(step.exits).toMatchObject([{ outOfMemory: true }]);
    await (await controller.startStep(job, hog(100, 0.2))).finished;
    const steps = [await controller.endedStep(job, 0), await controller.endedStep(job, 1)];
    expect(steps.map(({ state }) => state)).toEqual(['OUT_OF_MEMORY', 'COMPLETED']);
  });

  test('count memory that forked processes share only once', async () => {
    const script = '#!/bin/bash\nprintf -v x %10000000s; for i in {1..12}; do (sleep 0.4; :) & done; wait';
    expect((await controller.ending(await controller.launch({ script, memory: 80 }))).cause).toBeUndefined();
  });
});
