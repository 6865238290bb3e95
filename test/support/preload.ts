/** Clears the sandboxes whose own clean-up never ran: after a time-out, a name filter or Ctrl-C. */
import { afterAll } from 'bun:test';
import { disposeOfAllSandboxes } from './sandbox.ts';

afterAll(disposeOfAllSandboxes);

for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => void disposeOfAllSandboxes().finally(() => process.kill(process.pid, signal)));
}
