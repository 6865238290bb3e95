// Runs in a pod, and logs each mail and each webhook's message that it gets.

import { startMailServer } from './receivers.ts';

await startMailServer(({ to, subject }) => console.log(`mail to ${to.join()}: ${subject}`), {
  host: '0.0.0.0',
  port: 2525,
});
Bun.serve({
  port: 8080,
  async fetch(request) {
    const { subject } = (await request.json()) as { subject: string };
    console.log(`post with ${request.headers.get('Authorization')}: ${subject}`);
    return new Response('ok');
  },
});
console.log('listening');
