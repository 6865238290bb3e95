import { beforeAll } from 'bun:test';
import { clusterContract } from '../support/cluster-contract.ts';
import { INSTALL_TIMEOUT_MS, jupyterEnvironment } from '../support/jupyter.ts';
import { useKubernetes } from '../support/kubernetes.ts';
import type { Sandbox } from '../support/sandbox.ts';

// Jupyter comes from a host path.
const bed = useKubernetes({ podSecurity: 'privileged' });
let alice: Sandbox;
let environment: string;

beforeAll(async () => {
  environment = jupyterEnvironment();
  const place = ['--host-path', environment, '--mount-point', environment, '--readonly', 'true'];
  await bed.admin.output(['sluice', 'storage', 'attach', 'jupyter', ...place]);
  alice = await bed.user('alice');
}, INSTALL_TIMEOUT_MS);

clusterContract({ user: () => alice, jupyter: () => ['--venv', environment], storage: () => '/tmp' });
