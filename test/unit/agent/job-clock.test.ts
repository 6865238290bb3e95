import { afterEach, beforeEach, expect, jest, setSystemTime, test } from 'bun:test';
import { JobClock } from '../../../src/agent/lead/job-clock.ts';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** A job that has run for 10 of its 60 seconds. */
function running() {
  const job = { state: 'RUNNING', startTime: Date.now() / 1000 - 10 };
  const [clock, ring] = [new JobClock(job), jest.fn()];
  clock.set('limit', 60, ring);
  const ringsAfter = (seconds: number) => {
    jest.advanceTimersByTime(seconds * 1000);
    return ring.mock.calls.length > 0;
  };
  return { job, clock, ringsAfter };
}

test.each([-86_400, 86_400])('a jump of the clock by %d s neither shortens nor lengthens a time limit', (seconds) => {
  const { job, clock, ringsAfter } = running();
  setSystemTime(Date.now() + seconds * 1000);
  clock.follow(job);
  expect([ringsAfter(49), ringsAfter(2)]).toEqual([false, true]);
});

test('the limit comes no nearer while the job is suspended', () => {
  const { job, clock, ringsAfter } = running();
  clock.follow({ ...job, state: 'SUSPENDED' });
  expect(ringsAfter(1000)).toBe(false);
  clock.follow(job);
  expect([ringsAfter(49), ringsAfter(2)]).toEqual([false, true]);
});
