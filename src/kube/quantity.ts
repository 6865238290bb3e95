/** An amount such as `500m`, `16Gi` or `1e3`. */
export type Quantity = string;

/** Amounts by resource name, such as `cpu` or `nvidia.com/gpu`. */
export type Quantities = Record<string, Quantity>;

const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const BINARY_PREFIXES = 'KMGTPE';
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** In the base unit (cores, bytes or devices), or nothing if it is absent or not a quantity. */
export function parseQuantity(quantity: Quantity | number | undefined): number | undefined {
  const match = QUANTITY.exec(String(quantity));
  if (!match) return undefined;
  const [, digits, binary, decimal, exponent = 0] = match;
  if (binary) return Number(digits) * 1024 ** (BINARY_PREFIXES.indexOf(binary) + 1);
  // Multiplying by a power of ten would round: 700m is not 700 * 0.001.
  return Number(`${digits}e${decimal ? DECIMAL_EXPONENTS[decimal] : exponent}`);
}
