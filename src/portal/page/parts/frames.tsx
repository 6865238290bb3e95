// What views are laid out with.

import type { ComponentChildren, VNode } from 'preact';
import type { Loaded } from '../live.ts';
import { Icon, type IconName } from './icon.tsx';

interface Framing {
  title: ComponentChildren;
  /** Goes at the other end of the title's line. */
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Heading({ title, aside, children }: Framing): VNode {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        {children && <p class="muted">{children}</p>}
      </div>
      <div class="row">{aside}</div>
    </div>
  );
}

export function Card({ title, aside, children }: Framing): VNode {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, icon, children }: Framing & { icon?: IconName }): VNode {
  return (
    <div class="empty">
      {icon && <Icon name={icon} />}
      <b>{title}</b>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ text }: { text?: string }): VNode | null {
  if (!text) return null;
  return (
    <p class="notice failed" role="alert">
      {text}
    </p>
  );
}

/** Draws an answer once there is one. */
export function When<Answer>(props: { has: Loaded<Answer>; children: (data: Answer) => ComponentChildren }): VNode {
  const { data, error } = props.has;
  if (data !== undefined) return <>{props.children(data)}</>;
  return error ? <Problem text={error} /> : <div class="loading" role="status" aria-label="Loading" />;
}

export interface Choice {
  label: ComponentChildren;
  href: string;
  current: boolean;
}

export function Choices({ label, choices, tabs }: { label: string; choices: Choice[]; tabs?: boolean }): VNode {
  return (
    <nav class={tabs ? 'tabs' : 'choices'} aria-label={label}>
      {choices.map(({ label: text, href, current }) => (
        <a key={href} href={href} aria-current={current || undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

interface TableOf<Row> {
  rows: readonly Row[];
  columns: Record<string, (row: Row) => ComponentChildren>;
}

export function Table<Row>({ rows, columns }: TableOf<Row>): VNode {
  const entries = Object.entries(columns);
  return (
    <div class="scrolling">
      <table>
        <thead>
          <tr>
            {entries.map(([name]) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={at}>
              {entries.map(([name, cell]) => (
                <td key={name}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
