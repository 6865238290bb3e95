import type { Command } from './command.ts';
import { type Sandbox, until } from './sandbox.ts';

/** A running `sluice portal`, as a script would use it. It ends with its sandbox. */
export class Portal {
  private constructor(
    readonly command: Command,
    readonly address: { url: string; api: string; secret: string },
  ) {}

  static async start(sandbox: Pick<Sandbox, 'spawn'>, ...options: string[]): Promise<Portal> {
    const command = sandbox.spawn(['sluice', 'portal', '--json', ...options]);
    await until(
      () => command.stdout.endsWith('}\n'),
      () => `the portal's link; it said: ${command.stderr}`,
    );
    return new Portal(command, JSON.parse(command.stdout));
  }

  fetch(
    path: string,
    init: Omit<RequestInit, 'headers'> & { headers?: Record<string, string> } = {},
  ): Promise<Response> {
    const headers = { authorization: `Bearer ${this.address.secret}`, ...init.headers };
    return fetch(`${this.address.api}${path}`, { ...init, headers });
  }

  /** A GET or, with a body, a POST that must succeed. */
  async call<Answer>(path: string, body?: object): Promise<Answer> {
    const response = await this.fetch(path, body && { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  /** The link to a view, with the secret. */
  link(view: string): string {
    return this.address.url.replace('/#', `${view}#`);
  }
}
