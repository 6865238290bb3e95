import * as z from 'zod';
import type {
  ControllerApi,
  HistoryFilter,
  JobAction,
  JobFilter,
  NodeChange,
  PartitionChange,
  QueueFilter,
  Submission,
} from '../../../protocol/controller-api.ts';
import { type Fields, objectOf, type Schemas } from '../checked.ts';
import { accountBook } from './accounts.ts';
import { batchPayload, jobChanges, jobSpec } from './requests.ts';
import { factsNote } from './use.ts';
import {
  count,
  flag,
  jobRef,
  jobState,
  longText,
  moment,
  nothing,
  shownState,
  signal,
  text,
  texts,
  timeLimit,
} from './values.ts';

const MAX_NAMED_JOBS = 200_000;

const JOB_FILTER: Fields<JobFilter> = {
  jobs: z.array(jobRef).max(MAX_NAMED_JOBS).optional(),
  names: texts.optional(),
  namesInAnyCase: flag,
  users: texts.optional(),
  ownByDefault: flag,
  partitions: texts.optional(),
  accounts: texts.optional(),
  qos: texts.optional(),
  nodes: texts.optional(),
};

const queueFilter = objectOf<QueueFilter>({
  ...JOB_FILTER,
  states: z.union([z.array(shownState), z.literal('all')]).optional(),
});

const jobAction: z.ZodType<JobAction> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal(['cancel', 'release', 'suspend', 'resume', 'top']) }),
  z.object({ kind: z.literal('signal'), signal, scope: z.enum(['steps', 'batch', 'all']) }),
  z.object({ kind: z.literal('hold'), by: z.enum(['user', 'admin']) }),
  z.object({ kind: z.literal('requeue'), hold: z.boolean() }),
  z.object({ kind: z.literal('notify'), message: longText }),
  z.object({ kind: z.literal('update'), changes: jobChanges }),
]);

export const COMMAND_SCHEMAS: Schemas<ControllerApi> = {
  describe: nothing,
  submit: objectOf<Submission>({
    token: z.string().min(1).max(200),
    spec: jobSpec,
    payload: batchPayload.optional(),
    immediate: flag,
    detached: flag,
  }).refine(
    ({ spec, payload }) => (spec.origin === 'sbatch') === (payload !== undefined),
    'batch jobs, and only they, have a script',
  ),
  forecast: z.object({ spec: jobSpec }),
  awaitStart: z.object({ jobId: count }),
  awaitEnd: z.object({ job: jobRef }),
  queue: queueFilter,
  runningSteps: z.object({ filter: objectOf<JobFilter>(JOB_FILTER), measure: flag }),
  history: objectOf<HistoryFilter>({
    ...JOB_FILTER,
    states: z.array(jobState).optional(),
    since: moment.optional(),
    until: moment.optional(),
    allAttempts: flag,
    newest: count.optional(),
    withSteps: flag,
  }),
  observations: z.object({ jobId: count }),
  noteFacts: factsNote,
  payload: z.object({ job: jobRef }),
  act: z.object({ filter: queueFilter, action: jobAction }),
  nodes: nothing,
  changeNodes: objectOf<NodeChange>({
    names: texts,
    state: z.enum(['drain', 'undrain', 'down', 'resume']).optional(),
    reason: text.optional(),
    features: texts.optional(),
  }),
  changePartition: objectOf<PartitionChange>({
    name: text,
    state: z.enum(['UP', 'DOWN', 'DRAIN', 'INACTIVE']).optional(),
    default: flag,
    maxTime: timeLimit.optional(),
    defaultTime: timeLimit.optional(),
  }),
  accounts: nothing,
  shares: nothing,
  priorities: queueFilter,
  saveAccounts: z.object({ revision: count, book: accountBook }),
  shutdown: z.object({ cancelJobs: z.boolean() }),
};
