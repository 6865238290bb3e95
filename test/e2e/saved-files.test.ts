// Scripts and cluster files as editors, Windows and web pages leave them.
import { beforeAll, describe, expect, test } from 'bun:test';
import { writeFileSync } from 'node:fs';
import { useSandbox } from '../support/sandbox.ts';

const sandbox = useSandbox();
const SCRIPT = '#!/bin/bash\n#SBATCH --job-name=café\n#SBATCH --time 5\necho $SLURM_JOB_NAME \\\n  ran\n';
const CLUSTER = '# Réglages\nname: saved\nmodules:\n  - name: tool\n    set: { TOOL: /opt/café }\n';

function save(name: string, content: string | Buffer): string {
  const path = sandbox.write(`Mes données (copie 2)/${name}`, '');
  writeFileSync(path, content);
  return path;
}

describe('a script', () => {
  beforeAll(() => sandbox.createCluster('name: strict\nstrict: true').then(() => sandbox.createCluster('name: test')));

  test.each([
    ['from Windows', `\ufeff${SCRIPT.replaceAll('\n', '\r\n')}`],
    ['from an old Mac', SCRIPT.replaceAll('\n', '\r')],
    ['without its last line end', SCRIPT.trimEnd()],
  ])('%s runs', async (_, content) => {
    expect(await sandbox.output(['sluice', 'run', save('job.SH', content)])).toBe('café ran');
  });

  test.each([
    ['line 3: the directive has a no-break or invisible space', SCRIPT.replace('time 5', 'time\u00a05')],
    ['line 3: the directive has a typographic dash', SCRIPT.replace('--time', '–time')],
    ['line 2: the directive has a typographic quote', SCRIPT.replace('café', '“a b”')],
    ['line 1: the #! line has a no-break', SCRIPT.replace('bash', 'bash\u00a0')],
    ['line 2: a no-break or invisible space makes this line a command', SCRIPT.replace('\n', '\n\u200b')],
    ["line 2: a terminal's colour code makes this line a command", SCRIPT.replace('\n', '\n\x1b[32m')],
    ['line 2: this directive is ignored, because it is indented', SCRIPT.replace('\n', '\n  ')],
    ['line 1: these backquotes belong to Markdown', `\`\`\`bash\n${SCRIPT}\`\`\`\n`],
    ['line 1: the file is rich text', `{\\rtf1\\ansi\n${SCRIPT}}`],
    ['line 4: a space follows the backslash', SCRIPT.replaceAll('\n', ' \n')],
    ['The file is in UTF-16', Buffer.from(SCRIPT, 'utf16le')],
  ])('gets "%s" from sbatch and from check', async (cause, content) => {
    const file = save('job.sh', content);
    expect((await sandbox.run(['sbatch', '--hold', file])).stderr).toContain(cause);
    expect((await sandbox.run(['sluice', 'check', file])).stdout).toContain(cause.replace(/^line \d+: /, ''));
  });

  test('gets no advice on a strict cluster, nor for accents and escapes that are meant', async () => {
    const indented = save('job.sh', SCRIPT.replace('\n', '\n  '));
    expect(await sandbox.run(['sbatch', '--hold', '-M', 'strict', indented])).toMatchObject({ status: 0, stderr: '' });
    const meant = save('job.sh', `${SCRIPT}echo “a” \\\\ \n# C:\\ \n`);
    expect(await sandbox.run(['sbatch', '--hold', meant])).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('a cluster file', () => {
  const create = (content: string | Buffer) =>
    sandbox.run(['sluice', 'cluster', 'create', '--cluster=saved', '--file', save('cluster.yaml', content)]);

  test('means the same in UTF-8 and in UTF-16', async () => {
    const fromWindows = `\ufeff${CLUSTER.replaceAll('\n', '\r\n')}`;
    for (const content of [Buffer.from(fromWindows, 'utf16le'), fromWindows, CLUSTER]) {
      expect((await create(content)).status).toBe(0);
    }
    const script = ['bash', '-c', 'ml tool; echo $TOOL'];
    expect(await sandbox.output(['sluice', 'shell', '--cluster=saved', '--', ...script])).toBe('/opt/café');
  });

  test('in Latin-1 is refused where a value would be misread', async () => {
    expect(await create(Buffer.from(CLUSTER, 'latin1'))).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('cluster.yaml:5: this is not UTF-8'),
    });
  });
});
