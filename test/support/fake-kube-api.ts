import { KubeClient } from '../../src/kube/client.ts';
import type { CredentialSource } from '../../src/kube/config/access.ts';

type Answer = (request: Request) => Response | Promise<Response>;

const ANONYMOUS: CredentialSource = { current: async () => ({}), rejected: () => false };

/** A loopback server that gives scripted answers in order, for faults that a real cluster will not make on demand. */
export class FakeKubeApi implements Disposable {
  readonly requests: { method: string; query: URLSearchParams; authorization: string | null }[] = [];
  private readonly server: Bun.Server<undefined>;

  /** Requests beyond the script get an answer that never ends. */
  constructor(...script: Answer[]) {
    this.server = Bun.serve({
      hostname: '127.0.0.1',
      port: 0,
      idleTimeout: 0,
      fetch: (request) => {
        const { method, url, headers } = request;
        this.requests.push({ method, query: new URL(url).searchParams, authorization: headers.get('authorization') });
        return (script.shift() ?? silence)(request);
      },
    });
  }

  client(credentials = ANONYMOUS): KubeClient {
    const server = this.server.url.origin;
    return new KubeClient({
      server,
      context: 'fake',
      namespace: 'lab',
      tls: { rejectUnauthorized: true },
      credentials,
    });
  }

  [Symbol.dispose](): void {
    void this.server.stop(true);
  }
}

export function json(body: unknown): Answer {
  return () => Response.json(body);
}

export function refusal(code: number, headers: Record<string, string> = {}): Answer {
  return () => Response.json({ kind: 'Status', code, message: `refused with ${code}` }, { status: code, headers });
}

export function silence(): Response {
  return new Response(new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from('\n')) }));
}
