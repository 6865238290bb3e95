/** Whole seconds since the epoch, which is how every moment is kept. */
export function currentSecond(): number {
  return Math.floor(Date.now() / 1000);
}
