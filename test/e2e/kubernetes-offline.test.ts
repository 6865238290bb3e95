// What the verbs do about a Kubernetes cluster without reaching one.

import { expect, test } from 'bun:test';
import { parseAllDocuments } from 'yaml';
import { Sandbox, useSandbox } from '../support/sandbox.ts';

const CREATE = ['sluice', 'cluster', 'create', '--type', 'kubernetes', '--cluster', 'team'];

const sandbox = useSandbox();

test('a dry run prints the manifests without a kubeconfig, and creates nothing', async () => {
  const printed = await sandbox.output([...CREATE, '--namespace', 'ml', '--user', 'alice', '--dry-run']);
  const objects = parseAllDocuments(printed).map((document) => document.toJS());
  const wide = objects.filter(({ metadata }) => metadata.namespace !== 'ml');
  expect(wide.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
    'Namespace ml',
    'ValidatingAdmissionPolicy sluice-ml',
    'ValidatingAdmissionPolicyBinding sluice-ml',
    'ClusterRole sluice-ml',
    'ClusterRoleBinding sluice-ml',
  ]);
  expect(objects.flatMap(({ subjects }) => subjects ?? [])).toContainEqual(expect.objectContaining({ name: 'alice' }));
  expect(objects.at(-1).kind).toBe('StatefulSet');
  expect(await sandbox.output(['sluice', 'cluster', 'list'])).not.toContain('team');
});

test.each(['local', 'kubernetes'])('with --json, a dry run of type %s prints JSON', async (type) => {
  const dryRun = ['sluice', 'cluster', 'create', 'dev', '--type', type, '--dry-run'];
  const printed = JSON.parse(await sandbox.output([...dryRun, '--json']));
  expect(printed).toEqual({ name: 'dev', type, yaml: (await sandbox.run(dryRun)).stdout });
});

test.each([
  [[...CREATE, '--num-nodes', '2'], 2, '--num-nodes needs a cluster of --type local'],
  [['sluice', 'cluster', 'create', 'dev', '--namespace', 'ml'], 2, '--namespace needs a cluster of --type kubernetes'],
  [[...CREATE, '--namespace', 'ML'], 2, '--namespace: expected up to 63 small letters'],
  [[...CREATE, '--cluster', 'local'], 1, 'cluster local is of type local'],
  [['sluice', 'cluster', 'attach', 'uni', '--type=slurm', '--image=x'], 2, '--image needs a cluster of --type gke'],
  [CREATE, 1, 'there is no kubeconfig at'],
  [['sluice', 'cluster', 'attach', 'team'], 1, 'there is no kubeconfig at'],
])('%j is refused in one line', async (argv, status, message) => {
  const outcome = await sandbox.run(argv);
  expect(outcome).toMatchObject({ status, stderr: expect.stringContaining(message) });
  expect(outcome.stderr.trimEnd()).not.toContain('\n');
});

test('a cluster that never answers is listed as unreachable, and can be forgotten', async () => {
  await using user = new Sandbox();
  using silent = Bun.listen({ hostname: '127.0.0.1', port: 0, socket: { data: () => undefined } });
  const kubeconfig = user.write(
    'kubeconfig',
    JSON.stringify({
      clusters: [{ name: 'c', cluster: { server: `http://127.0.0.1:${silent.port}` } }],
      contexts: [{ name: 'c', context: { cluster: 'c' } }],
    }),
  );
  const link = { context: 'c', namespace: 'ml', kubeconfig: [kubeconfig] };
  user.write(`${user.home}/config/clusters/team.json`, JSON.stringify(link));
  const listed = JSON.parse(await user.output(['sluice', 'cluster', 'list', '--json']));
  expect(listed).toMatchObject([{ name: 'local' }, { name: 'team', type: 'kubernetes', state: 'unreachable' }]);
  expect(await user.output(['sluice', 'env', '--cluster', 'team'])).toContain("SLUICE_CLUSTER='team'");
  expect(await user.output(['sluice', 'cluster', 'delete', 'team', '--forget'])).toContain('Forgot cluster team');
  expect(await user.output(['sluice', 'cluster', 'list'])).not.toContain('team');
});
