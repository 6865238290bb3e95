// Directives that do not mean what they seem to.
import type { ScriptFile } from '../../slurm/batch-script.ts';
import { CommandError } from '../../slurm/errors.ts';
import { directiveWords, type ScriptLine, scriptLines } from '../../slurm/options/directive-words.ts';
import { DIRECTIVE_MARKER } from '../../slurm/options/directives.ts';
import { type JobOptions, MEMORY_OPTIONS } from '../../slurm/options/job-options.ts';
import type { Finding } from './finding.ts';
import type { Token } from './shell/scanner.ts';

/** Whoever asks for no more than this without a unit probably means gigabytes. */
const LITTLE_MEMORY = 512;
const VARIABLE = /\$(?:\{[^}]*\}?|\([^)]*\)?|\w+)|`[^`]*`/;
const HOME = /(?:^|^-\w|[=,:])~(?:\/|$|\w+\/)/;
const FILE_PATTERNS = new Map([
  ['SLURM_JOB_ID', '%j'],
  ['SLURM_JOBID', '%j'],
  ['SLURM_JOB_NAME', '%x'],
  ['SLURM_ARRAY_JOB_ID', '%A'],
  ['SLURM_ARRAY_TASK_ID', '%a'],
  ['USER', '%u'],
]);

/** What word processors and web pages put in place of the plain characters, and where that matters. */
const TYPOGRAPHY: readonly { name: string; pattern: RegExp; plain: string }[] = [
  { name: 'no-break or invisible space', pattern: /[\u00a0\u2009\u200b\u202f]/g, plain: ' ' },
  { name: 'typographic dash', pattern: /(?<=^|\s)(?:-[‐-―−]|[‐-―−][-‐-―−]?)(?=[a-z][-a-z‐-―−])/g, plain: '--' },
  { name: 'typographic dash', pattern: /(?<=^|\s)[‐-―−](?=[a-z])|(?<=\d|--[-a-z]{1,30})[‐-―−](?=\w)/gi, plain: '-' },
  { name: 'typographic quote', pattern: /[“”„]/g, plain: '"' },
  { name: 'typographic quote', pattern: /‘|’(?!\w)/g, plain: "'" },
];

function withPlainCharacters(text: string): string {
  return TYPOGRAPHY.reduce((fixed, { pattern, plain }) => fixed.replace(pattern, plain), text);
}

function checkTypography(words: readonly string[], { line, text }: ScriptLine): Finding[] {
  const fault = TYPOGRAPHY.find(({ pattern }) => words.some((word) => word.search(pattern) >= 0));
  if (!fault) return [];
  const message = `the directive has a ${fault.name}, which Slurm takes for part of a word`;
  return [{ line, severity: 'warning', code: 'typography', message, fix: `write ${withPlainCharacters(text).trim()}` }];
}

function checkExpansions(words: readonly string[], { line }: ScriptLine): Finding[] {
  const unexpanded = (what: string, fix: string): Finding[] => [
    { line, severity: 'warning', code: 'unexpanded', message: `${what} is not expanded in a directive`, fix },
  ];
  const [variable] = VARIABLE.exec(words.join(' ')) ?? [];
  if (variable) {
    const pattern = FILE_PATTERNS.get(variable.replace(/[${}]/g, ''));
    const general = "write the value itself, or give the option on sbatch's command line";
    return unexpanded(variable, pattern ? `in --output and --error write ${pattern}; elsewhere ${general}` : general);
  }
  return words.some((word) => HOME.test(word)) ? unexpanded('~', 'write the full path, or a relative one') : [];
}

/** A line whose quotes do not match has no words. It is reported as a refusal. */
function wordsOf(line: ScriptLine): string[] {
  try {
    return directiveWords(line, DIRECTIVE_MARKER).map(({ text }) => text);
  } catch (error) {
    if (error instanceof CommandError) return [];
    throw error;
  }
}

function checkHeaderLine(line: ScriptLine): Finding[] {
  if (!/^[ \t]+#SBATCH\s+-/.test(line.text)) {
    const words = wordsOf(line);
    return [...checkTypography(words, line), ...checkExpansions(words, line)];
  }
  const message = 'this directive is ignored, because it is indented';
  return [{ line: line.line, severity: 'warning', code: 'ignored-directive', message, fix: 'start the line with #' }];
}

/** Only a comment can be a late directive: one in a here-document or a string belongs to some other script. */
function checkLateDirectives(tokens: readonly Token[], lines: readonly ScriptLine[], command: number): Finding[] {
  return tokens
    .filter(
      ({ kind, line }) => kind === 'comment' && line > command && /^\s*#SBATCH\s+-/.test(lines[line - 1]?.text ?? ''),
    )
    .map(({ line }) => ({
      line,
      severity: 'warning',
      code: 'ignored-directive',
      message: `this directive is ignored, because it comes after the first command, on line ${command}`,
      fix: `move it above line ${command}`,
    }));
}

export function checkDirectives(script: ScriptFile, tokens: readonly Token[]): Finding[] {
  const lines = [...scriptLines(script)];
  const firstCommand = lines.find(({ isCommand }) => isCommand)?.line ?? Infinity;
  const header = lines.slice(0, firstCommand - 1);
  return [...header.flatMap(checkHeaderLine), ...checkLateDirectives(tokens, lines, firstCommand)];
}

export function checkMemoryUnits({ settings }: JobOptions): Finding[] {
  return MEMORY_OPTIONS.flatMap((name): Finding[] => {
    const { text = '', line = null } = settings[name] ?? {};
    if (!/^[1-9]\d*$/.test(text)) return [];
    const isLittle = Number(text) <= LITTLE_MEMORY;
    const message = `--${name}=${text} has no unit, so it means ${text} megabytes`;
    const fix = isLittle ? `write --${name}=${text}G for gigabytes, or ${text}M` : `write --${name}=${text}M`;
    return [{ line, severity: isLittle ? 'warning' : 'note', code: 'memory-unit', message, fix }];
  });
}
