/** Items in the order of a comparison under which no two are equal. An item's key must not change while it is in. */
export class SortedList<Item> {
  private readonly items: Item[] = [];

  constructor(private readonly compare: (a: Item, b: Item) => number) {}

  at(index: number): Item | undefined {
    return this.items[index];
  }

  add(item: Item): void {
    this.items.splice(this.position(item), 0, item);
  }

  delete(item: Item): void {
    const index = this.position(item);
    if (this.items[index] === item) this.items.splice(index, 1);
  }

  private position(item: Item): number {
    let low = 0;
    let high = this.items.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.compare(this.items[middle] as Item, item) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
