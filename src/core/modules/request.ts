// The command lines of `module` and `ml`, as far as Lmod and Environment Modules agree on them.

const SPELLINGS = {
  load: ['load', 'add'],
  'try-load': ['try-load', 'try-add'],
  unload: ['unload', 'rm', 'del', 'delete', 'remove'],
  swap: ['swap', 'switch', 'sw'],
  purge: ['purge'],
  reset: ['reset', 'restore', 'r'],
  list: ['list', 'li'],
  avail: ['avail', 'av', 'ava', 'available', 'spider', 'overview', 'ov', 'keyword', 'key', 'search'],
  show: ['show', 'display', 'whatis'],
  use: ['use'],
  unuse: ['unuse'],
  'is-loaded': ['is-loaded'],
  'is-avail': ['is-avail'],
  help: ['help'],
  other: ['save', 's', 'savelist', 'describe', 'disable', 'update', 'reload', 'refresh', 'config', 'sh-to-mod'],
};

export type ModuleVerb = keyof typeof SPELLINGS;

export interface ModuleRequest {
  verb: ModuleVerb;
  /** The verb as it was written. */
  spelling?: string;
  options: string[];
  operands: string[];
}

function verbOf(word: string): ModuleVerb | undefined {
  return (Object.keys(SPELLINGS) as ModuleVerb[]).find((verb) => SPELLINGS[verb].includes(word));
}

export function parseModuleRequest(words: readonly string[]): ModuleRequest {
  const options = words.filter((word) => word.startsWith('-'));
  const [spelling, ...operands] = words.filter((word) => word !== '' && !word.startsWith('-'));
  const verb = spelling === undefined ? 'help' : (verbOf(spelling) ?? 'other');
  return { verb, spelling, options, operands: operands.map((word) => word.replace(/(?<=.)\/$/, '')) };
}

/** The command lines of `module` that one of `ml` stands for. `ml -a b` unloads `a` and loads `b`. */
export function expandShorthand(words: readonly string[]): string[][] {
  const options = words.filter((word) => /^(--|-[dfhqrstvw]$)/.test(word));
  const names = words.filter((word) => !options.includes(word));
  const [first] = names;
  if (first === undefined)
    return [options.some((word) => /^-(h|-help|-version)$/.test(word)) ? options : [...options, 'list']];
  if (verbOf(first)) return [[...words]];
  const unloads = names.filter((name) => name.startsWith('-')).map((name) => name.slice(1));
  const loads = names.filter((name) => !name.startsWith('-'));
  return [
    ...(unloads.length > 0 ? [[...options, 'unload', ...unloads]] : []),
    ...(loads.length > 0 ? [[...options, 'load', ...loads]] : []),
  ];
}
