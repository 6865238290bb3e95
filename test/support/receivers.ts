import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';

export const SMTP_LOGIN = { user: 'mailer', password: 'correct horse' };

export interface ReceivedMail {
  to: string[];
  subject: string;
  raw: string;
  isEncrypted: boolean;
}

/** The subject of a mail that has only ASCII in it. */
export function subjectOf(raw: string): string {
  return /^Subject: (.*)/m.exec(raw.replace(/\r?\n(?=[ \t])/g, ''))?.[1]?.trim() ?? '';
}

/** It wants `SMTP_LOGIN`, and knows no address that starts with `nobody`. */
export async function startMailServer(
  received: (mail: ReceivedMail) => void,
  { host = '127.0.0.1', port = 0, ...options }: SMTPServerOptions & { host?: string; port?: number } = {},
): Promise<Disposable & { port: number }> {
  const server = new SMTPServer({
    disableReverseLookup: true,
    allowInsecureAuth: true,
    disabledCommands: options.key ? [] : ['STARTTLS'],
    closeTimeout: 1,
    ...options,
    onAuth({ username, password }, _, answer) {
      const isKnown = username === SMTP_LOGIN.user && password === SMTP_LOGIN.password;
      // As a careless server might, it repeats what it was given.
      answer(isKnown ? null : new Error(`wrong password ${password}`), { user: username });
    },
    onRcptTo: ({ address }, _, answer) => answer(address.startsWith('nobody') ? new Error('no such user') : null),
    onData(stream, { envelope, secure }, answer) {
      void text(stream).then((raw) => {
        received({
          to: envelope.rcptTo.map(({ address }) => address),
          subject: subjectOf(raw),
          raw,
          isEncrypted: secure,
        });
        answer();
      });
    },
  }).on('error', () => undefined);
  const listener = server.listen(port, host);
  await once(listener, 'listening');
  return { port: (listener.address() as AddressInfo).port, [Symbol.dispose]: () => server.close() };
}
