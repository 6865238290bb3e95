/** Certificates and keys are PEM text. */
export interface TlsSettings {
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
  rejectUnauthorized: boolean;
}

/** How to reach a server. Without `proxy` the connection is direct, whatever the environment says. */
export interface Route {
  tls: TlsSettings;
  proxy?: string;
  headers: Record<string, string>;
}

/** A request with no time limit but its signal, so that a quiet stream stays open. Redirects are not followed. */
export function fetchBy(
  route: Route,
  url: string,
  request: { method: string; body?: string; signal: AbortSignal },
): Promise<Response> {
  const options = { ...request, ...route, proxy: route.proxy ?? false, timeout: false, redirect: 'manual' };
  return fetch(url, options as RequestInit);
}

export interface MessageReceiver {
  opened(): void;
  message(data: Uint8Array): void;
  /** Also called if the socket never opened. */
  closed(reason: string): void;
}

export interface MessageSocket {
  /** Queues without limit, so nothing is dropped. */
  send(data: Uint8Array): void;
  ping(): void;
  /** Delivers what was sent, then closes. */
  close(): void;
}

/** A WebSocket that carries binary messages. */
export function openWebSocket(route: Route, url: string, protocol: string, receiver: MessageReceiver): MessageSocket {
  const socket = new WebSocket(url.replace(/^http/, 'ws'), { ...route, protocols: [protocol] });
  socket.binaryType = 'arraybuffer';
  socket.onopen = () => receiver.opened();
  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) receiver.message(new Uint8Array(data));
  };
  socket.onclose = ({ reason }) => receiver.closed(reason);
  return { send: (data) => socket.send(data), ping: () => socket.ping(), close: () => socket.close() };
}
