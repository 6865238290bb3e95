import { type Alike, cellText, type Field } from './layout.ts';
import type { View } from './view.ts';

export interface SortKey<Row> {
  field: Pick<Field<Row>, 'value' | 'order' | 'isIndividual'>;
  descending: boolean;
}

/** Splits a list such as `P,-t`. A name is one letter, `#P`, or the word `cluster`. */
export function parseSortList(text: string): { name: string; descending: boolean }[] {
  return Array.from(text.matchAll(/(-?)(cluster|#P|[^,+#-])/g), ([, minus, name = '']) => ({
    name,
    descending: minus === '-',
  }));
}

/** A key by which `n2` comes before `n10`. */
export function naturalOrder(text: string): string {
  return text.replace(/\d+/g, (digits) => digits.padStart(16, '0'));
}

function rankOf<Row>(field: SortKey<Row>['field'], row: Row, view: View): string | number {
  const rank = field.order ? field.order(row, view) : field.value(row, view, 0);
  return typeof rank === 'number' ? rank : cellText(rank);
}

/** Rows that no key tells apart keep their order. */
export function sortRows<Row>(
  rows: readonly Row[],
  keys: readonly SortKey<Row>[],
  view: View,
  alike?: Alike<Row>,
): readonly Row[] {
  const repeats = rows.map((row, index) => index > 0 && (alike?.(rows[index - 1] as Row, row) ?? false));
  const ranksBy = (field: SortKey<Row>['field']): (string | number)[] => {
    let rank: string | number = 0;
    return rows.map((row, index) => {
      if (!repeats[index] || field.isIndividual) rank = rankOf(field, row, view);
      return rank;
    });
  };
  const columns = keys
    .map(({ field, descending }) => ({ descending, ranks: ranksBy(field) }))
    .filter(({ ranks }) => ranks.some((rank) => rank !== ranks[0]));
  if (columns.length === 0) return rows;
  const compare = (a: number, b: number): number => {
    for (const { ranks, descending } of columns) {
      if (ranks[a] !== ranks[b]) return (ranks[a] ?? 0) < (ranks[b] ?? 0) === descending ? 1 : -1;
    }
    return 0;
  };
  return [...rows.keys()].sort(compare).map((index) => rows[index] as Row);
}
