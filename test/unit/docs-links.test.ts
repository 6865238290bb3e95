import { expect, test } from 'bun:test';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { REPOSITORY } from '../support/repository.ts';

const manual = readdirSync(join(REPOSITORY, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

function proseOf(page: string): string {
  return readFileSync(join(REPOSITORY, page), 'utf8').replace(/^```.*?^```/gms, '');
}

/** As GitHub names them. */
function anchorsOf(page: string): string[] {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function linksOf(page: string): string[] {
  return proseOf(page).match(/(?<=\]\()(?!https?:)[^)\s]+(?=\))/g) ?? [];
}

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(REPOSITORY, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test('every link of the documentation leads to a file or a heading', () => {
  const pages = ['README.md', 'CONTRIBUTING.md', 'examples/README.md', 'test/README.md', ...manual];
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter((link) => !leadsSomewhere(page, link))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page of the manual', () => {
  const linked = linksOf('README.md');
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});
