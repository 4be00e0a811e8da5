import type { ComponentChildren } from "preact";
import { share } from "../format.ts";

export function Heading(props: { title: ComponentChildren; note?: ComponentChildren; children?: ComponentChildren }) {
  return (
    <div class="heading">
      <div>
        <h1>{props.title}</h1>
        {props.note && <p class="muted">{props.note}</p>}
      </div>
      {props.children && <div class="controls">{props.children}</div>}
    </div>
  );
}

export function Card(props: { title: string; note?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.note && <div class="muted">{props.note}</div>}
      </header>
      {props.children}
    </section>
  );
}

export function Stat(props: { label: string; value: string; note: ComponentChildren; of?: [number, number] }) {
  return (
    <section class="card stat" aria-label={props.label}>
      <h2>{props.label}</h2>
      <strong>{props.value}</strong>
      <span class="muted">{props.note}</span>
      {props.of && <Meter part={props.of[0]} whole={props.of[1]} />}
    </section>
  );
}

/** Decorates a figure that also stands beside it as text. */
export function Meter({ part, whole }: { part: number; whole: number }) {
  return (
    <span class="meter">
      <span style={{ width: share(part, whole) }} />
    </span>
  );
}

const TONES = new Map([
  ["Running", "good"],
  ["Admitted", "accent"],
  ["Queued", "warn"],
  ["Checkpointing", "violet"],
  ["Frozen", "ice"],
  ["Succeeded", "accent"],
  ["Failed", "bad"],
  ["Rejected", "bad"],
]);

export const toneOf = (state: string) => TONES.get(state) ?? "plain";

export function StateBadge({ state }: { state: string }) {
  return (
    <span class="badge" data-tone={toneOf(state)}>
      {state}
    </span>
  );
}

export function Key(props: { colour?: string; kind?: string; children: ComponentChildren }) {
  return (
    <span class="key">
      <i data-kind={props.kind} style={{ "--colour": props.colour }} />
      {props.children}
    </span>
  );
}

/** A column whose heading is in `figures` is aligned to the right. A narrow window scrolls the table, not the page. */
export function Table(props: { columns: string[]; figures?: string[]; children: ComponentChildren }) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column} scope="col" class={props.figures?.includes(column) ? "figure" : undefined}>
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </div>
  );
}
