import { Store } from './store.ts';

const SECRET_KEY = 'sluice-secret';

export const isLocked = new Store(false);

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Moves the secret out of the address bar, to where only this origin, port included, can read it. */
export function keepSecret(): void {
  const secret = new URLSearchParams(location.hash.slice(1)).get('secret');
  if (secret === null) return;
  localStorage.setItem(SECRET_KEY, secret);
  history.replaceState(null, '', location.pathname + location.search);
  isLocked.set(false);
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { authorization: `Bearer ${encodeURIComponent(localStorage.getItem(SECRET_KEY) ?? '')}` };
  const response = await fetch(`/api/v1${path}`, { ...init, headers }).catch(() => {
    throw new ApiError(0, 'The portal cannot be reached.');
  });
  isLocked.set(response.status === 401);
  if (response.ok) return response;
  throw new ApiError(response.status, ((await response.json()) as { error: string }).error);
}

export async function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return (await request(path, { signal })).json() as Promise<Answer>;
}

export async function post<Answer>(path: string, body: object = {}, signal?: AbortSignal): Promise<Answer> {
  return (await request(path, { method: 'POST', body: JSON.stringify(body), signal })).json() as Promise<Answer>;
}

/** Server-sent events. EventSource cannot send the secret. */
export async function* events(path: string, signal: AbortSignal): AsyncGenerator<{ name: string; data: unknown }> {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const blocks = (rest + chunk.value).split('\n\n');
    rest = blocks.pop() ?? '';
    for (const block of blocks) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name && data) yield { name, data: JSON.parse(data) as unknown };
    }
  }
}
