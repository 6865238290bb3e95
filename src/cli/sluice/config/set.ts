import { SETTING_KEYS } from '../../../clusters/settings.ts';
import { writeSetting } from '../../../clusters/settings-file.ts';
import type { Verb } from '../verb.ts';
import { KEYS_HELP, readKey } from './keys.ts';

export const verb: Verb = {
  operands: { usage: 'KEY VALUE', least: 2, most: 2, choices: (at) => (at === 0 ? SETTING_KEYS : undefined) },
  details: `\nAn empty VALUE removes the setting.\n${KEYS_HELP}`,
  examples: ['sluice config set batch-image python:3.12'],
  async run({ operands: [key, value = ''] }) {
    await writeSetting(readKey(key), value);
    return 0;
  },
};
