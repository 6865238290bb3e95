import type { Sandbox } from './sandbox.ts';

/** What `sluice doctor` complains of, as `status check: message` lines. */
export async function complaints(sandbox: Sandbox, args: string[] = [], env = {}): Promise<string> {
  const { status, stdout, stderr } = await sandbox.run(['sluice', 'doctor', '--json', ...args], { env });
  if (!stdout) throw new Error(stderr);
  const lines = JSON.parse(stdout)
    .findings.filter((finding) => ['warning', 'failed'].includes(finding.status))
    .map((finding) => `${finding.status} ${finding.check}: ${finding.message}`);
  if (status !== Number(lines.some((line) => line.startsWith('failed'))))
    throw new Error(`status ${status}: ${stdout}`);
  return lines.join('\n');
}
