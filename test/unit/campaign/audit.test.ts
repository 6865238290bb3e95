import { expect, test } from 'bun:test';
import { audit } from '../../campaign/audit.ts';

const sent = [
  { order: { key: 'k', kind: 'plain', elements: 1, code: 7, seconds: 0, killAt: 0 }, isAcknowledged: true },
];
const FAILED = 'k|1|FAILED|7:0|100|101';

test.each([
  ['nothing', FAILED, 'k 0 0'],
  ['nothing', `k|1|NODE_FAIL|0:0|49|51\n${FAILED}`, 'k 0 0\nk 0 1'],
  ['lost', '', ''],
  ['lost', FAILED, ''],
  ['lost', 'k|1|RUNNING|0:0|100|Unknown', 'k 0 0'],
  ['lost', 'k|1|CANCELLED by 0|0:0|100|101', 'k 0 0'],
  ['doubled', FAILED, 'k 0 0\nk 0 0'],
  ['doubled', `${FAILED}\nk|2|FAILED|7:0|100|101`, 'k 0 0'],
  ['doubled', `k|1|NODE_FAIL|0:0|90|91\n${FAILED}`, 'k 0 0\nk 0 1'],
  ['wrongExitCode', 'k|1|FAILED|1:0|100|101', 'k 0 0'],
])('the audit finds %s in %j', (expected, history, marks) => {
  const { findings } = audit({ sent, history, marks, losses: [{ from: 50, to: 50 }] });
  expect(Object.entries(findings).find(([, cases]) => cases.length > 0)?.[0] ?? 'nothing').toBe(expected);
});
