export interface HttpServer extends Disposable {
  port: number;
}

/** Bodies of any size and streams of any length. Port 0 is any free one. Throws if the port cannot be had. */
export function serveOnLoopback(port: number, answer: (request: Request) => Promise<Response>): HttpServer {
  const server = Bun.serve({
    hostname: '127.0.0.1',
    port,
    development: false,
    reusePort: false,
    idleTimeout: 0,
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
    fetch: answer,
  });
  return { port: server.port ?? port, [Symbol.dispose]: () => void server.stop(true) };
}
