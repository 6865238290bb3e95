import { cellText, type Field } from './layout.ts';
import type { View } from './view.ts';

export interface SortKey<Row> {
  field: Pick<Field<Row>, 'value' | 'order'>;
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
export function sortRows<Row>(rows: readonly Row[], keys: readonly SortKey<Row>[], view: View): Row[] {
  return rows
    .map((row) => ({ row, ranks: keys.map(({ field }) => rankOf(field, row, view)) }))
    .sort((a, b) => {
      const index = a.ranks.findIndex((rank, position) => rank !== b.ranks[position]);
      if (index < 0) return 0;
      const isBefore = (a.ranks[index] ?? 0) < (b.ranks[index] ?? 0);
      return isBefore === keys[index]?.descending ? 1 : -1;
    })
    .map(({ row }) => row);
}
