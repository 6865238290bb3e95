/** The result, or nothing if that fails or takes longer than this. For what is nice to know, and must not hold anyone up. */
export function ifPrompt<Result>(promise: Promise<Result>, milliseconds: number): Promise<Result | undefined> {
  const { promise: answer, resolve } = Promise.withResolvers<Result | undefined>();
  const timer = setTimeout(resolve, milliseconds);
  promise.then(resolve, () => resolve(undefined));
  return answer.finally(() => clearTimeout(timer));
}
