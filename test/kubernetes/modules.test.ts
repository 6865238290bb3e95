import { expect, test } from 'bun:test';
import { BED_IMAGE, useKubernetes } from '../support/kubernetes.ts';

const bed = useKubernetes({ clusterFile: 'modules: [{ name: tool/1, set: { TOOL: one } }]' });
const BODY = 'source /etc/profile.d/modules.sh\nmodule load tool nosuch\necho "tool is $TOOL"';

test.each([
  [BED_IMAGE, '/bin/bash -le'],
  ['testbed/busybox:1', '/bin/sh -e'],
])('a job in %s loads modules with %s', async (image, shell) => {
  bed.admin.write('job.sh', `#!${shell}\n${BODY}\n`);
  const { stdout, stderr } = await bed.admin.run(['sluice', 'run', '--image', image, 'job.sh']);
  expect(stdout, stderr).toEndWith('tool is one\n');
  expect(stdout + stderr).toContain('unknown module "nosuch"');
});

test('so does a shell', async () => {
  expect(await bed.admin.output(['sluice', 'shell', '--', 'bash', '-ec', BODY])).toBe('tool is one');
});
