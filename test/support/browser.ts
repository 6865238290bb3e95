import { afterAll, afterEach, beforeAll, expect } from 'bun:test';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';

const PATIENCE_MS = 120_000;
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
];

/**
 * Debian's Chromium, for all the tests of a file. Gives a way to open a link with a fresh profile.
 * A test fails if its page throws, breaks the content security policy, or asks anything of another server.
 */
export function useBrowser(): (link: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  const faults: string[] = [];
  beforeAll(async () => {
    const executablePath = Bun.which('chromium');
    if (!executablePath) throw new Error('these tests need chromium on PATH');
    browser = await chromium.launch({ executablePath, args: FLAGS, timeout: PATIENCE_MS });
  }, PATIENCE_MS);
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    expect(faults.splice(0)).toEqual([]);
  }, PATIENCE_MS);
  afterAll(() => browser.close(), PATIENCE_MS);
  return async (link, options) => {
    const context = await browser.newContext({ locale: 'en-US', ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(link).origin) faults.push(`a request for ${request.url()}`);
    });
    await page.goto(link);
    return page;
  };
}
