// A port of this machine that leads to a server in a job.

import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../clusters/cluster.ts';
import { elementCount } from '../clusters/submissions.ts';
import { splice } from '../platform/splice.ts';
import { errorCode } from '../platform/system-error.ts';
import { CommandError, messageOf } from '../slurm/errors.ts';
import { compressHostlist } from '../slurm/hostlist.ts';
import type { Job, JobRef } from '../slurm/job.ts';
import { formatJobRef, jobLabel } from '../slurm/job-ref.ts';
import { isActive } from '../slurm/states.ts';

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;

export interface Tunnel extends Disposable {
  /** On this machine's loopback addresses. */
  port: number;
}

/** `exact` fails if its port is taken, where `preferred` gives way to any free one. */
export type LocalPort = { exact: number } | { preferred?: number };

/** The job ended before it had anything to connect to. */
export class JobEnded extends CommandError {
  constructor(readonly job: Job) {
    super(`job ${jobLabel(job)} has ended (${job.state})${job.failure ? `: ${job.failure}` : ''}`);
  }
}

/** The one job that a reference names, which must be the caller's. */
export async function ownJob(cluster: Cluster, ref: JobRef): Promise<Job> {
  const jobs = await cluster.jobs({ jobs: [ref], mine: true });
  const [job] = jobs;
  if (!job) throw new CommandError(`job ${formatJobRef(ref)} is not yours: only its owner can reach its ports`);
  if (elementCount(jobs) === 1) return job;
  throw new CommandError(`job ${formatJobRef(ref)} is an array: name one element, as in ${ref.id}_${job.array?.min}`);
}

/**
 * Tries `probe` on the job, whenever that runs, until it gives something.
 * @param waiting Told of the job before each pause.
 */
export async function awaitInJob<Result>(
  cluster: Cluster,
  ref: JobRef,
  probe: (job: Job) => Promise<Result | undefined>,
  waiting: (job: Job) => void,
): Promise<Result> {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.2, LONGEST_PAUSE_MS)) {
    const job = await ownJob(cluster, ref);
    if (!isActive(job)) throw new JobEnded(job);
    const result = job.state === 'RUNNING' ? await probe(job) : undefined;
    if (result !== undefined) return result;
    waiting(job);
    await sleep(pause);
  }
}

/** The name that a job knows one of its nodes by. The default is the first, where the script runs. */
export function nodeOf(job: Job, wanted?: string): string {
  const node = job.nodes.find(({ name, machine }) => wanted === undefined || wanted === name || wanted === machine);
  if (node) return node.name;
  const names = compressHostlist(job.nodes.map(({ name }) => name));
  throw new CommandError(`job ${jobLabel(job)} ${names ? `runs on ${names}, not on ${wanted}` : 'is not running'}`);
}

export async function isListening(cluster: Cluster, job: Job, node: string, port: number): Promise<boolean> {
  const stream = await cluster.connect(job, node, port).catch(() => undefined);
  stream?.destroy();
  return stream !== undefined;
}

async function listenOn(host: string, port: number, accept: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, accept).listen(port, host);
  await once(server, 'listening');
  return server;
}

/** On both loopback addresses, so that `localhost` cannot lead a browser, with its token, to another program. */
async function listenOnLoopback(wanted: number, accept: (socket: Socket) => void): Promise<Tunnel> {
  const first = await listenOn('127.0.0.1', wanted, accept);
  const servers = [first];
  const { port } = first.address() as AddressInfo;
  const close = (): void => {
    for (const server of servers) server.close();
  };
  try {
    servers.push(await listenOn('::1', port, accept));
  } catch (error) {
    // Any other failure means that this machine has no IPv6.
    if (errorCode(error) === 'EADDRINUSE') {
      close();
      if (wanted === 0) return listenOnLoopback(0, accept);
      throw error;
    }
  }
  return { port, [Symbol.dispose]: close };
}

async function listenAt(local: LocalPort, accept: (socket: Socket) => void): Promise<Tunnel> {
  try {
    return await listenOnLoopback('exact' in local ? local.exact : (local.preferred ?? 0), accept);
  } catch (error) {
    if (!('exact' in local)) return listenOnLoopback(0, accept);
    const cause = errorCode(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new CommandError(`cannot listen on port ${local.exact}: ${cause}`);
  }
}

/** Fails now, rather than after a wait in the queue, if a port cannot be had. */
export async function checkFree(port: number): Promise<void> {
  const listener = await listenAt({ exact: port }, (socket) => socket.destroy());
  listener[Symbol.dispose]();
}

/**
 * Each connection is made anew by `connect`, so a tunnel outlasts a laptop's sleep and a controller's restart.
 * @param failed Told why a connection could not be made.
 */
export async function openTunnel(
  local: LocalPort,
  connect: () => Promise<Duplex>,
  failed: (message: string) => void,
): Promise<Tunnel> {
  const sockets = new Set<Socket>();
  const listener = await listenAt(local, (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => undefined);
    connect().then(
      (stream) => splice(socket, stream),
      (error: unknown) => {
        socket.destroy();
        failed(messageOf(error));
      },
    );
  });
  return {
    port: listener.port,
    [Symbol.dispose]: () => {
      listener[Symbol.dispose]();
      for (const socket of sockets) socket.destroy();
    },
  };
}

export interface Forwarding {
  job: JobRef;
  port: number;
  node?: string;
  /** Default: the same as `port` if that is free, and otherwise any. */
  localPort?: number;
}

export interface TunnelObserver {
  /** The job is pending, or runs and has no server yet. */
  waiting(job: Job): void;
  failed(message: string): void;
}

/** Waits until the job runs and its server listens. */
export async function forwardPort(cluster: Cluster, request: Forwarding, observer: TunnelObserver): Promise<Tunnel> {
  const { port, node, localPort } = request;
  // There, a tunnel on the server's own port would lead back to itself.
  const isHere = (await cluster.describe()).config.type === 'local';
  if (isHere && localPort === port) {
    throw new CommandError(`the job runs on this machine, where port ${port} is its own: choose another with --port`);
  }
  if (localPort !== undefined) await checkFree(localPort);
  const probe = async (job: Job): Promise<true | undefined> =>
    (await isListening(cluster, job, nodeOf(job, node), port)) || undefined;
  await awaitInJob(cluster, request.job, probe, (job) => observer.waiting(job));
  // The job is looked up each time, since a requeue moves it.
  const connect = async (): Promise<Duplex> => {
    const job = await ownJob(cluster, request.job);
    return cluster.connect(job, nodeOf(job, node), port);
  };
  const local = localPort === undefined ? { preferred: isHere ? undefined : port } : { exact: localPort };
  return openTunnel(local, connect, (message) => observer.failed(message));
}
