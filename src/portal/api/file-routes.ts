import { posix } from 'node:path';
import * as z from 'zod';
import { newSecret } from '../guard.ts';
import { HttpError, streamOf } from '../http.ts';
import type { Storage } from '../storage.ts';
import { type Portal, route } from './route.ts';
import * as schemas from './schemas.ts';

export const TICKET_PATH = '/download/';
const TICKET_LIFE_MS = 60_000;

const path = z.string().describe("From the working storage's folder");

/** Whatever the file holds, a browser only saves it. */
async function download(storage: Storage, file: string, { signal }: Request): Promise<Response> {
  const name = Buffer.from(posix.basename(file)).toString('hex').replace(/../g, '%$&');
  return new Response(streamOf(await storage.read(file, signal)), {
    headers: {
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename*=UTF-8''${name}`,
      'content-security-policy': 'sandbox',
    },
  });
}

export function redeemTicket(request: Request, { tickets, storage }: Portal): Promise<Response> {
  const ticket = new URL(request.url).pathname.slice(TICKET_PATH.length);
  const file = tickets.get(ticket);
  if (file === undefined) throw new HttpError(401, 'this link has been used, or has expired');
  tickets.delete(ticket);
  return download(storage, file, request);
}

export const FILE_ROUTES = [
  route({
    name: 'lookAtPath',
    method: 'GET',
    path: '/files',
    summary: "A folder's entries, or the start of a file",
    query: z.strictObject({ path: path.default('') }),
    answer: schemas.place,
    handle: ({ storage, query }) => storage.look(query.path),
  }),
  route({
    name: 'downloadFile',
    method: 'GET',
    path: '/files/content',
    summary: 'Download a file',
    query: z.strictObject({ path }),
    answer: 'bytes',
    handle: ({ storage, query, request }) => download(storage, query.path, request),
  }),
  route({
    name: 'uploadFile',
    method: 'PUT',
    path: '/files/content',
    summary: 'Upload a file into a folder that exists. It appears whole or not at all',
    query: z.strictObject({ path, replace: z.stringbool().default(false) }),
    body: 'bytes',
    answer: schemas.nothing,
    async handle({ storage, query, request }) {
      const length = request.headers.get('content-length');
      if (length === null) throw new HttpError(411, 'an upload needs a Content-Length');
      await storage.write(query.path, request.body, Number(length), query.replace);
      return {};
    },
  }),
  route({
    name: 'makeDownloadLink',
    method: 'POST',
    path: '/files/links',
    summary: 'A link that downloads a file without the secret, once and within a minute',
    body: z.strictObject({ path }),
    answer: schemas.ticket,
    handle({ tickets, body }) {
      const ticket = newSecret();
      tickets.set(ticket, body.path);
      setTimeout(() => tickets.delete(ticket), TICKET_LIFE_MS);
      return { url: `${TICKET_PATH}${ticket}` };
    },
  }),
];
