/** Lets the slow changes to one thing happen one after another, and those to different things side by side. */
export class Turns {
  private readonly last = new Map<string, Promise<unknown>>();

  take<Result>(thing: string, change: () => Result | Promise<Result>): Promise<Result> {
    const result = (this.last.get(thing) ?? Promise.resolve()).then(change);
    const over: Promise<unknown> = result
      .catch(() => undefined)
      .then(() => this.last.get(thing) === over && this.last.delete(thing));
    this.last.set(thing, over);
    return result;
  }
}
