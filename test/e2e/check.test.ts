import { describe, expect, test } from 'bun:test';
import { useSandbox } from '../support/sandbox.ts';

describe('sluice check', () => {
  const sandbox = useSandbox();

  test('shows the request and each mistake, and runs nothing', async () => {
    sandbox.write('my jöb.sh', '#!/bin/bash\r\n#SBATCH -N2 --mem=16\r\ntouch ran\r\n');
    const { status, stdout } = await sandbox.run(['sluice', 'check', 'my jöb.sh'], { env: { SLUICE_CLUSTER: 'gone' } });
    expect(status).toBe(0);
    expect(stdout).toMatch(/Nodes: +2\n/);
    expect(stdout).toContain('my jöb.sh:2: warning: --mem=16 has no unit, so it means 16 megabytes\n  fix: ');
    expect(sandbox.exists('ran')).toBe(false);
  });

  test('prints a line of JSON for each file, whatever it holds', async () => {
    sandbox.write('good.sh', '#!/bin/sh\n');
    const files = ['missing', '.', '/bin/sh', '/dev/zero', '/dev/null', 'good.sh'];
    const { status, stdout, stderr } = await sandbox.run(['sluice', 'check', '--json', ...files]);
    expect({ status, stderr }).toEqual({ status: 1, stderr: '' });
    const refused = (code: string): object => ({ ok: false, request: null, findings: [{ code, severity: 'error' }] });
    expect(stdout.match(/.+/g)?.map((line): unknown => JSON.parse(line))).toMatchObject([
      { file: 'missing', ...refused('unreadable') },
      refused('unreadable'),
      refused('not-a-script'),
      refused('unreadable'),
      refused('not-a-script'),
      { file: 'good.sh', ok: true, request: { nodes: 1 }, findings: [] },
    ]);
  });

  test('holds a request against a cluster without starting its controller', async () => {
    sandbox.write('wide.sh', '#!/bin/sh\n#SBATCH -N2\n');
    const { status, stdout } = await sandbox.run(['sluice', 'check', '--cluster', 'local', 'wide.sh']);
    expect(status).toBe(1);
    expect(stdout).toContain('wide.sh:2: error: this can never run on cluster local');
    expect(await sandbox.output(['sluice', 'cluster', 'list'])).toContain('stopped');
  });

  test('needs a file', async () => {
    expect((await sandbox.run(['sluice', 'check'])).status).toBe(2);
  });
});
