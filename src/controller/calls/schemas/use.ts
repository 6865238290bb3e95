import * as z from 'zod';
import { MAX_SAMPLES } from '../../../core/record/series.ts';
import { LIMITS } from '../../../slurm/limits.ts';
import type { JobUse, LustreCounters, MachineFacts, NodeUse } from '../../../slurm/observation.ts';
import { objectOf } from '../checked.ts';
import { text, texts } from './values.ts';

const amount = z.number();
const fact = text.optional();
const counters = z.array(
  objectOf<LustreCounters>({ fileSystem: text, readBytes: amount, writtenBytes: amount, opens: amount }),
);

const node = objectOf<NodeUse>({
  name: text,
  cpuSeconds: amount,
  peakMemory: amount,
  facts: objectOf<MachineFacts>({
    instanceId: fact,
    instanceType: fact,
    zone: fact,
    network: texts.optional(),
    gpuModel: fact,
    imageDigest: fact,
  }).optional(),
  lustre: z.object({ before: counters, after: counters }).optional(),
});

export const jobUse = objectOf<JobUse>({
  samples: z.array(z.tuple([amount, amount, amount, amount.optional(), amount.optional()])).max(MAX_SAMPLES),
  peakCpus: amount.optional(),
  peakGpuPercent: amount.optional(),
  nodes: z.array(node).max(LIMITS.hostNames),
});
