import type { Journal } from './journal.ts';

/** A small JSON value that is read once and saved whole. */
export class StoredDocument<Value> {
  private current: Value;

  constructor(
    private readonly journal: Journal,
    private readonly name: string,
    initial: Value,
  ) {
    const [row] = journal.database.all<{ value: string }>('SELECT value FROM documents WHERE name = ?', name);
    this.current = row ? (JSON.parse(row.value) as Value) : initial;
  }

  get value(): Value {
    return this.current;
  }

  save(value: Value): void {
    this.current = value;
    this.journal.write('INSERT OR REPLACE INTO documents VALUES (?, ?)', this.name, JSON.stringify(value));
  }
}
