import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

function readCase(folder, name) {
  const script = join(folder, `${name}.sh`);
  const tags = /^# tags:(.*)$/m.exec(readFileSync(script, 'utf8'))?.[1].trim().split(/\s+/) ?? [];
  return { name, script, recording: join(folder, `${name}.out`), tags };
}

export function selectCases({ cases: folder, filters, tag: wanted, skip }) {
  return readdirSync(folder, { recursive: true })
    .filter((file) => file.endsWith('.sh'))
    .sort((a, b) => (a < b ? -1 : 1))
    .map((file) => readCase(folder, file.slice(0, -'.sh'.length)))
    .filter(({ name }) => filters.length === 0 || filters.some((filter) => filter.test(name)))
    .filter(({ tags }) => wanted.length === 0 || wanted.some((tag) => tags.includes(tag)))
    .filter(({ tags }) => !skip.some((tag) => tags.includes(tag)));
}

/** Why each case that the file names cannot pass. */
export function readExceptions(file) {
  const lines = readFileSync(file, 'utf8').matchAll(/^([^#\s]\S*) +(.+)$/gm);
  return new Map(Array.from(lines, ([, name, reason]) => [name, reason]));
}
