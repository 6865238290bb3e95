import { backOff } from './backoff.ts';
import type { KubeClient, Selection } from './client.ts';
import { hasStatus, KubeError } from './errors.ts';
import type { KubeObject, Resource } from './resource.ts';

export interface Change<T> {
  type: 'added' | 'modified' | 'deleted';
  /** For a deletion that happened while the watch was broken, the last state seen. */
  object: T;
  previous?: T;
}

export interface InformerOptions<T> extends Omit<Selection, 'signal'> {
  /** Called once the cache holds the change; for the objects of the first list too, before `synced` resolves. */
  onChange?(change: Change<T>): void;
  /** Told of each failure, `onChange`'s included. The informer carries on. */
  onError?(error: unknown): void;
  /** The server is asked to end each watch after this long, so one that lasts much longer is known to be dead. */
  watchSeconds?: number;
}

const WATCH_SECONDS = 60;
const PATIENCE_FACTOR = 1.25;
/** A watch that ends sooner than this with no news counts as a failure, so that it cannot become a busy loop. */
const SHORTEST_WATCH_MS = 1000;

/** A cache of objects that follows the cluster until stopped. It starts at once, and never gives up. */
export class Informer<T extends KubeObject> {
  /** Resolves once the first list is in the cache, or on `stop`. Rejects if it is refused, as without permission. */
  readonly synced: Promise<void>;
  private readonly firstList = Promise.withResolvers<void>();
  private cache = new Map<string, T>();
  private attempt = new AbortController();
  private isStopped = false;
  private failures = 0;
  /** Where to resume watching. Absent when a new list is needed. */
  private version?: string;

  constructor(
    private readonly client: KubeClient,
    private readonly resource: Resource<T>,
    private readonly options: InformerOptions<T> = {},
  ) {
    this.synced = this.firstList.promise;
    // Nobody is obliged to wait for it.
    this.synced.catch(() => undefined);
    void this.run();
  }

  items(): T[] {
    return [...this.cache.values()];
  }

  get(name: string, namespace = this.options.namespace ?? this.client.namespace): T | undefined {
    return this.cache.get(this.keyOf({ name, namespace }));
  }

  stop(): void {
    this.isStopped = true;
    this.attempt.abort();
    this.firstList.resolve();
  }

  [Symbol.dispose](): void {
    this.stop();
  }

  private async run(): Promise<void> {
    while (!this.isStopped) {
      this.attempt = new AbortController();
      try {
        await (this.version === undefined ? this.list() : this.watch(this.version));
      } catch (error) {
        if (!this.isStopped) await this.recover(error);
      }
    }
  }

  private async recover(error: unknown): Promise<void> {
    const isTransient = error instanceof KubeError && error.isTransient;
    // A broken connection leaves the version good, but an error from the server may be about the version itself.
    if (!hasStatus(error, 0) && !hasStatus(error, 429)) this.version = undefined;
    // A version's expiry is routine.
    if (!hasStatus(error, 410)) {
      if (!isTransient) this.firstList.reject(error);
      this.options.onError?.(error);
    }
    await backOff(++this.failures, error, this.attempt.signal);
  }

  private async list(): Promise<void> {
    const { items, version } = await this.client.snapshot(this.resource, {
      ...this.options,
      signal: this.attempt.signal,
    });
    const before = this.cache;
    this.cache = new Map(items.map((object) => [this.keyOf(object.metadata), object]));
    this.version = version;
    for (const [key, object] of before) {
      if (this.cache.get(key)?.metadata.uid === object.metadata.uid) continue;
      before.delete(key);
      this.report({ type: 'deleted', object, previous: object });
    }
    for (const [key, object] of this.cache) this.reportUpdate(object, before.get(key));
    this.firstList.resolve();
  }

  private async watch(version: string): Promise<void> {
    const { watchSeconds: seconds = WATCH_SECONDS } = this.options;
    const { signal } = this.attempt;
    const started = performance.now();
    const watchdog = setTimeout(() => this.attempt.abort(), seconds * 1000 * PATIENCE_FACTOR);
    try {
      for await (const event of this.client.watch(this.resource, { ...this.options, version, seconds, signal })) {
        this.version = event.object.metadata.resourceVersion;
        this.failures = 0;
        if (event.type !== 'BOOKMARK') this.store(event.object, event.type === 'DELETED');
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearTimeout(watchdog);
    }
    if (performance.now() - started >= SHORTEST_WATCH_MS) this.failures = 0;
    else if (this.version === version) await backOff(++this.failures, undefined, signal);
  }

  private store(object: T, isDeleted: boolean): void {
    const key = this.keyOf(object.metadata);
    const previous = this.cache.get(key);
    if (isDeleted) {
      this.cache.delete(key);
      this.report({ type: 'deleted', object, previous });
    } else {
      this.cache.set(key, object);
      this.reportUpdate(object, previous);
    }
  }

  private reportUpdate(object: T, previous: T | undefined): void {
    if (previous?.metadata.resourceVersion === object.metadata.resourceVersion) return;
    this.report({ type: previous ? 'modified' : 'added', object, previous });
  }

  private report(change: Change<T>): void {
    try {
      if (!this.isStopped) this.options.onChange?.(change);
    } catch (error) {
      this.options.onError?.(error);
    }
  }

  private keyOf({ name, namespace }: KubeObject['metadata']): string {
    return this.resource.namespaced ? `${namespace}/${name}` : name;
  }
}
