import { describe, expect, test } from 'bun:test';
import { diagnoseLoss, diagnoseStart } from '../../../src/engines/kubernetes/diagnosis.ts';
import { NO_REGISTRY, NO_ROOM, PREEMPTION, podOn, podWith, UNSCHEDULABLE_POD, WORKLOADS } from './observed.ts';

function seen(changes) {
  const job = { metadata: {}, spec: {} };
  return { job, pods: [podOn('n1')], workload: [], isMachineDown: (name) => name === 'dead', ...changes };
}

describe('before a job starts', () => {
  test.each([
    ['waiting', 'waiting', 'QOSResourceLimit, waiting for quota'],
    ['preempting', 'waiting', 'QOSResourceLimit, waiting for quota'],
    ['tooLarge', 'overQuota', 'QOSResourceLimit, exceeds the quota'],
    ['uncovered', 'overQuota', 'QOSResourceLimit, exceeds the quota'],
    ['admitted', 'waiting', 'Prolog'],
  ])('a workload that is %s', (state, kind, reason) => {
    const suspended = seen({ job: { spec: { suspend: true } }, pods: [undefined], workload: WORKLOADS[state] });
    expect(diagnoseStart(suspended)).toMatchObject({ kind, reason });
  });

  test.each([
    ['ContainerCreating', '', 'waiting'],
    ['ErrImagePull', NO_REGISTRY, 'stuck'],
    ['ErrImagePull', 'pull QPS exceeded', 'waiting'],
    ['ErrImagePull', 'docker.io/library/ubunto:1: not found', 'failed'],
    ['InvalidImageName', 'invalid reference format', 'failed'],
    ['CreateContainerConfigError', 'secret "key" not found', 'failed'],
    ['CreateContainerConfigError', 'services have not yet been read at least once', 'waiting'],
    ['CreateContainerError', 'no space left on device', 'stuck'],
  ])('a container that waits with %s (%s)', (reason, message, kind) => {
    expect(diagnoseStart(seen({ pods: [podWith({ waiting: { reason, message } })] })).kind).toBe(kind);
  });

  test("a pod that finds no node has the scheduler's message", () => {
    const progress = diagnoseStart(seen({ pods: [podOn('n1'), UNSCHEDULABLE_POD] }));
    expect(progress).toEqual({ kind: 'unplaced', reason: 'Resources', message: NO_ROOM });
  });

  test('an agent that cannot start fails the job, but one that is killed, or whose node restarts, does not', () => {
    const ended = (terminated) => diagnoseStart(seen({ pods: [podWith({ terminated })] }));
    expect(ended({ exitCode: 128, message: 'exec format error\n' })).toEqual({
      kind: 'failed',
      message: 'sluice could not start in image:1: exec format error',
    });
    expect(ended({ exitCode: 137, reason: 'Error' }).kind).toBe('lost');
    expect(ended({ exitCode: 137, reason: 'OOMKilled' }).kind).toBe('failed');
    expect(ended({ exitCode: 255, reason: 'Unknown' }).kind).toBe('lost');
  });
});

describe('while it runs', () => {
  const deleted = podOn('n1', {}, { deletionTimestamp: 'now' });
  const disrupted = (reason: string) =>
    podOn('n1', { conditions: [{ type: 'DisruptionTarget', status: 'True', reason }] });

  test('an admitted job with its pods has lost nothing', () => {
    expect(diagnoseLoss(seen({ workload: WORKLOADS.admitted }))).toBeUndefined();
  });

  test("Kueue's word explains why pods are deleted", () => {
    const loss = diagnoseLoss(seen({ workload: WORKLOADS.preempted, pods: [deleted] }));
    expect(loss).toEqual({ cause: 'preempted', message: PREEMPTION, leadIsGone: false });
  });

  test.each([
    ['its Job is deleted', { job: undefined }, 'nodeFailure', false],
    ['its first pod is gone', { pods: [undefined, podOn('n2')] }, 'nodeFailure', true],
    ['its second machine is dead', { pods: [podOn('n1'), podOn('dead')] }, 'nodeFailure', false],
    ['its first machine is dead', { pods: [podOn('dead')] }, 'nodeFailure', true],
    ['a spot node shuts down', { pods: [disrupted('TerminationByKubelet')] }, 'nodeFailure', false],
    ['the scheduler preempts a pod', { pods: [disrupted('PreemptionByScheduler')] }, 'preempted', false],
    [
      'a whole container is killed for memory',
      { pods: [deleted, podWith({ terminated: { exitCode: 137, reason: 'OOMKilled' } })] },
      'outOfMemory',
      false,
    ],
    [
      'its agent fails in a container in which an earlier job was killed for memory',
      { pods: [podWith({ terminated: { exitCode: 1, reason: 'OOMKilled' } })] },
      'nodeFailure',
      true,
    ],
  ])('%s', (_, changes, cause, leadIsGone) => {
    expect(diagnoseLoss(seen(changes))).toMatchObject({ cause, leadIsGone });
  });
});
