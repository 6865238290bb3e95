import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { compatibilityPage, PAGE } from '../../../scripts/compatibility.ts';

test('docs/compatibility.md is what `bin/bun scripts/compatibility.ts` writes', () => {
  expect(readFileSync(PAGE, 'utf8')).toBe(compatibilityPage());
});
