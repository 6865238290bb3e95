import { compressHostlist } from '../hostlist.ts';
import type { Job } from '../job.ts';
import { jobLabel } from '../job-ref.ts';
import { momentText, NULL } from '../report/view.ts';
import type { Step } from '../step.ts';
import { stepTres } from '../tres.ts';
import { fillLines, joinLines, type Line, minutesText, type View } from './layout.ts';

const LAYOUT: Line<{ job: Job; step: Step; view: View }>[] = [
  {
    StepId: ({ job, step }) => `${jobLabel(job)}.${step.id}`,
    UserId: ({ job }) => job.user.uid,
    StartTime: ({ step, view }) => momentText(step.startTime, view),
    TimeLimit: ({ step }) => minutesText(step.timeLimit),
  },
  {
    State: ({ step }) => step.state,
    Partition: ({ job }) => job.partition,
    NodeList: ({ step }) => compressHostlist(step.nodes),
  },
  {
    Nodes: ({ step }) => step.nodes.length,
    // The batch step takes nothing away from the other steps.
    CPUs: ({ step }) => (step.id === 'batch' ? 0 : step.cpus),
    Tasks: ({ step }) => step.tasks,
    Name: ({ step }) => step.name,
    Network: NULL,
  },
  { TRES: ({ step }) => (step.id === 'batch' ? NULL : stepTres(step, { sortByName: true })) },
  { ResvPorts: NULL },
  { CPUFreqReq: 'Default' },
];

export function formatStepRecord(job: Job, step: Step, view: View): string {
  return joinLines(fillLines(LAYOUT, { job, step, view }), view);
}
