import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Controller } from '../../controller/controller.ts';
import { FileService } from '../../controller/files/service.ts';
import { Gateway } from '../../controller/gateway/gateway.ts';
import { PodTokens } from '../../controller/gateway/pod-tokens.ts';
import { Server } from '../../controller/server.ts';
import { Journal } from '../../controller/store/journal.ts';
import type { KubernetesConfig } from '../../core/kubernetes-config.ts';
import { KubernetesEngine } from '../../engines/kubernetes/kubernetes-engine.ts';
import { leaseNameOf } from '../../engines/kubernetes/lease.ts';
import { SignIns } from '../../engines/kubernetes/sign-ins.ts';
import type { PodSetting } from '../../engines/kubernetes/user-pod.ts';
import { KubeClient } from '../../kube/client.ts';
import { parseQuantity } from '../../kube/quantity.ts';
import { log } from '../../platform/log.ts';
import { listenTcp, tcpAddress } from '../../platform/socket.ts';
import {
  BUNDLE_VARIABLE,
  CONTROLLER_CONFIG_FILE,
  CONTROLLER_NAME,
  CONTROLLER_STATE_DIRECTORY,
} from '../../protocol/installation.ts';
import { GATEWAY_PORT } from '../../protocol/pod.ts';
import { CommandError } from '../../slurm/errors.ts';
import type { User } from '../../slurm/job.ts';
import { surviveFaults } from './faults.ts';

/** As in Slurm, the accounts start with root as their administrator. */
const ROOT: User = { name: 'root', uid: 0, group: 'root', gid: 0 };

/** The Service's own address if Kubernetes told us it, so that agents need no name server. */
function serviceAddress(): string {
  return tcpAddress(process.env.SLUICE_CONTROLLER_SERVICE_HOST ?? CONTROLLER_NAME, GATEWAY_PORT);
}

/** The process of the controller's pod. Kubernetes keeps it single, and starts it again if it ends. */
export async function main(): Promise<number> {
  const bundleHash = process.env[BUNDLE_VARIABLE];
  if (!bundleHash) throw new CommandError('this program is started by Kubernetes, not by hand', 2);
  process.umask(0o077);
  const config = JSON.parse(readFileSync(CONTROLLER_CONFIG_FILE, 'utf8')) as KubernetesConfig;
  const client = KubeClient.inCluster().inNamespace(config.namespace);
  const journal = new Journal(join(CONTROLLER_STATE_DIRECTORY, 'jobs.db'));
  const tokens = new PodTokens(journal);
  const pods: PodSetting = { config, bundleHash, controllerAddress: serviceAddress(), tokens };

  const engine = await KubernetesEngine.start({ client, pods, storageFor: () => ({ volumes: [], volumeMounts: [] }) });
  const { name, type, strict, enforce, maxArraySize, killWait, minJobAge, defaults } = config;
  const settings = { name, type, strict, enforce, maxArraySize, killWait, minJobAge, defaults, virtual: false };
  const controller = new Controller({
    config: settings,
    owner: ROOT,
    engine,
    journal,
    jobEnvironment: { SLUICE_CLUSTER: name },
  });
  const files = new FileService(controller, {
    directory: join(CONTROLLER_STATE_DIRECTORY, 'files'),
    volumeBytes: parseQuantity(config.controller.storageSize) ?? Infinity,
  });
  const server = new Server(controller, {
    extensions: [(principal) => files.calls(principal)],
    submissionChecks: [(submission, principal) => files.check(submission, principal)],
  });

  const signIns = new SignIns(client);
  const gateway = new Gateway({
    server,
    tokens,
    journal,
    users: config.users,
    redeemSignIn: (signIn) => signIns.redeem(signIn),
    findAgent: (job) => job.nodes[0] && { address: job.nodes[0].address, pods: leaseNameOf(job) },
    findShell: () => Promise.reject(new Error('no shell is running')),
    podsExist: (owner) => engine.hasAllocation(owner),
  });
  const listener = listenTcp(GATEWAY_PORT, (connection) => gateway.accept(connection));
  signIns.keepSweeping();
  surviveFaults();
  process.on('SIGTERM', () => void server.shutDown(false));
  log(`serving cluster ${name}`);

  const failure = await Promise.race([server.stopped, journal.failed]);
  listener.stop();
  if (failure) throw failure;
  journal.close();
  return 0;
}
