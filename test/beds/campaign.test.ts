import { expect, test } from 'bun:test';
import { NO_FINDINGS, runCampaign } from '../campaign/campaign.ts';
import { localGround } from '../campaign/local.ts';
import { Sandbox } from '../support/sandbox.ts';

test('a short fault campaign loses, doubles and orphans nothing', async () => {
  await using user = new Sandbox();
  const faults = { controller: 12, agent: 2, daemons: 1, freeze: 1 };
  const { findings, recorded } = await runCampaign(await localGround(user), { seed: 1, jobs: 200, faults });
  expect(findings).toEqual(NO_FINDINGS);
  expect(recorded).toBeGreaterThan(150);
}, 900_000);
