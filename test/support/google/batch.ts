// gcloud sends several requests to Compute Engine as the parts of one.

const BOUNDARY = 'batch_answers';

export async function answerBatch(batch: Request, answer: (part: Request) => Promise<Response>): Promise<Response> {
  const [, boundary] = /boundary="?([^";]+)/.exec(batch.headers.get('content-type'));
  const parts = (await batch.text()).replaceAll('\r\n', '\n').split(`--${boundary}`).slice(1, -1);
  let text = '';
  for (const part of parts) {
    const [envelope, head, ...rest] = part.trim().split('\n\n');
    const [method, path] = head.split(' ');
    const response = await answer(new Request(new URL(path, batch.url), { method, body: rest.join('') || undefined }));
    const [, id] = /Content-ID:\s*<([^>]+)>/i.exec(envelope);
    text += `--${BOUNDARY}\r\nContent-Type: application/http\r\nContent-ID: <response-${id}>\r\n\r\n`;
    text += `HTTP/1.1 ${response.status} Answer\r\nContent-Type: application/json\r\n\r\n${await response.text()}\r\n`;
  }
  const headers = { 'content-type': `multipart/mixed; boundary=${BOUNDARY}` };
  return new Response(`${text}--${BOUNDARY}--\r\n`, { headers });
}
