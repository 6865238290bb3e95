import { beforeAll, expect, test } from 'bun:test';
import { sendMail } from '../../src/controller/notifications/mail.ts';
import type { Message } from '../../src/controller/notifications/message.ts';
import { type ReceivedMail, SMTP_LOGIN, startMailServer } from '../support/receivers.ts';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const MESSAGE = { id: 'a', time: '2026-01-01', subject: 'Hello', to: 'ada@example.test', job: { id: '1' } } as Message;

beforeAll(async () => {
  sandbox.write('password', SMTP_LOGIN.password);
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test';
  await sandbox.output(['openssl', ...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1']);
});

async function send(server: 'plain' | 'starttls' | 'implicit', settings: object): Promise<ReceivedMail | undefined> {
  const keys = { key: sandbox.read('key'), cert: sandbox.read('cert'), secure: server === 'implicit' };
  const mails: ReceivedMail[] = [];
  using listener = await startMailServer((mail) => mails.push(mail), server === 'plain' ? {} : keys);
  const smtp = { host: '127.0.0.1', port: listener.port, user: SMTP_LOGIN.user, passwordFile: 'password', ...settings };
  await sendMail({ from: 'cluster@example.test', smtp }, MESSAGE, async (name) => sandbox.read(name));
  return mails[0];
}

test('mail is encrypted by STARTTLS, or from the start', async () => {
  expect(await send('starttls', { caFile: 'cert' })).toMatchObject({ subject: 'Hello', isEncrypted: true });
  expect(await send('implicit', { caFile: 'cert', tls: 'implicit' })).toMatchObject({ isEncrypted: true });
});

test('a password goes neither in the clear nor to a server that is not trusted', async () => {
  await expect(send('plain', {})).rejects.toThrow(/STARTTLS/);
  await expect(send('starttls', {})).rejects.toThrow(/certificate/);
});
