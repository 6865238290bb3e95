const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/usr/lib/wsl/lib';
const PATIENCE_MS = 30_000;

/** Finds a program on the user's PATH, or else where systems keep theirs. */
export function findTool(name: string, path = process.env.PATH): string | undefined {
  return Bun.which(name, { PATH: [path, SYSTEM_PATH].filter(Boolean).join(':') }) ?? undefined;
}

/** What a short command prints, or nothing if it is missing, fails or hangs. */
export function outputOf([name = '', ...args]: readonly string[]): string | undefined {
  const tool = findTool(name);
  if (!tool) return undefined;
  const { success, stdout } = Bun.spawnSync([tool, ...args], { stderr: 'ignore', timeout: PATIENCE_MS });
  return success ? stdout.toString() : undefined;
}
