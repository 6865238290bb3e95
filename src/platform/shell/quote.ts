/** One word of a POSIX shell, with nothing in it expanded. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
