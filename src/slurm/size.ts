const MEGABYTES: Record<string, number> = { K: 1 / 1024, M: 1, G: 1024, T: 1024 ** 2 };

/** A whole number with an optional `K`, `M`, `G` or `T` and `B`, in either case. Kilobytes round up. */
export function parseMegabytes(text: string): number | undefined {
  const [, digits, unit = 'M'] = /^\s*\+?(\d+)(?:([KMGT])B?)?$/.exec(text.toUpperCase()) ?? [];
  const megabytes = Math.ceil(Number(digits) * (MEGABYTES[unit] ?? Number.NaN));
  return Number.isSafeInteger(megabytes) ? megabytes : undefined;
}

/** Moves to a larger unit only while that leaves a whole number or a half: `2000M`, `1.50G`, `2G`, and `0`. */
export function formatMegabytes(megabytes: number): string {
  if (megabytes === 0) return '0';
  let amount = megabytes;
  let unit = 'M';
  for (const larger of 'GTP') {
    if (amount < 1024 || amount % 512 !== 0) break;
    amount /= 1024;
    unit = larger;
  }
  return `${Number.isInteger(amount) ? amount : amount.toFixed(2)}${unit}`;
}
