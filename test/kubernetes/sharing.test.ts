import { expect, test } from 'bun:test';
import { useKubernetes } from '../support/kubernetes.ts';
import { checkTurns } from '../support/two-users.ts';

const bed = useKubernetes({ clusterFile: 'sharing: {limits: true, fairShare: true}' });

test("limits and fair share order two users' jobs", async () => {
  await checkTurns(bed.admin, [await bed.user('alice'), await bed.user('bob')], ['alice', 'bob']);
});

test('no pod is ordered for a job that a limit will hold', async () => {
  const bob = await bed.user('bob');
  await bed.admin.output(['sacctmgr', '-i', 'modify', 'user', 'bob', 'set', 'MaxJobs=1']);
  const created = async () =>
    (await bed.kubectl('get', 'events', '--field-selector', 'reason=SuccessfulCreate', '-o', 'name')).split('\n')
      .length;
  const before = await created();
  await bob.output(['sbatch', '--wait', '--array=1-4', '-o', '/dev/null', '--wrap', 'true']);
  // The events of the earlier test's last pod may come late.
  expect((await created()) - before).toBeLessThanOrEqual(2);
});
