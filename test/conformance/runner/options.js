import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

export const SUITE = resolve(fileURLToPath(import.meta.url), '../..');

const USAGE = `usage: run [options] [FILTER...]
  FILTER          run the cases whose area/name matches this regular expression
  --cases DIR     where the cases are (default: cases/ beside this file)
  --jobs N        run up to N non-exclusive cases at once (default 1)
  --timeout SEC   time limit for one case (default 120; doubled for slow cases)
  --tag TAG       run only cases with this tag (repeatable)
  --skip TAG      leave out cases with this tag (repeatable)
  --except FILE   the cases that FILE lists, one "area/name reason" a line, must print other output
  --record        write each case's output to its .out file instead of comparing
  --keep          keep the working directories of failed cases
  --list          print the selected cases and stop`;

const OPTIONS = {
  cases: { type: 'string', default: join(SUITE, 'cases') },
  jobs: { type: 'string', default: '1' },
  timeout: { type: 'string', default: '120' },
  tag: { type: 'string', multiple: true, default: [] },
  skip: { type: 'string', multiple: true, default: [] },
  except: { type: 'string' },
  record: { type: 'boolean' },
  keep: { type: 'boolean' },
  list: { type: 'boolean' },
  help: { type: 'boolean' },
};

export function refuse(message) {
  console.error(message);
  process.exit(2);
}

function parseOptions() {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: OPTIONS });
  const jobs = Number(values.jobs);
  const timeout = Number(values.timeout);
  if (!Number.isInteger(jobs) || jobs < 1) throw new Error('--jobs takes a whole number above 0');
  if (!(timeout > 0)) throw new Error('--timeout takes a number above 0');
  const filters = positionals.map((filter) => new RegExp(filter));
  return { ...values, cases: resolve(values.cases), jobs, timeout, filters };
}

export function readOptions() {
  try {
    const options = parseOptions();
    if (!options.help) return options;
    console.log(USAGE);
    process.exit(0);
  } catch (error) {
    refuse(`${error.message}\n${USAGE}`);
  }
}
