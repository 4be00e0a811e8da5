// Each of these controls keeps its value in one parameter of the URL.
import { number } from "../format.ts";
import { setQuery } from "../route.ts";
import { Icon } from "./Icon.tsx";

interface Filter {
  query: URLSearchParams;
  name: string;
  label: string;
}

export function Search({ query, name, label }: Filter) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={query.get(name) ?? ""}
        onInput={(event) => setQuery({ [name]: event.currentTarget.value })}
      />
    </label>
  );
}

export type Option = [value: string, label: string];

export const options = (values: string[]) => values.map((value): Option => [value, value]);

/** `unset` labels the choice that the URL does not name. */
export function Select({ query, name, label, unset, choices }: Filter & { unset: string; choices: Option[] }) {
  const value = query.get(name) ?? "";
  const all: Option[] = [["", unset], ...choices];
  if (!all.some(([each]) => each === value)) all.push([value, value]);
  return (
    <select aria-label={label} value={value} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      {all.map(([each, text]) => (
        <option key={each} value={each}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Returns the items of the page that the URL names, and the buttons that turn it. */
export function paged<T>(items: T[], query: URLSearchParams, size: number, noun: string) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(pages, Math.max(1, Number.parseInt(query.get("page") ?? "", 10) || 1));
  const start = (page - 1) * size;
  const shown = items.slice(start, start + size);
  const turn = (label: string, to: number) => {
    const exists = to >= 1 && to <= pages;
    return (
      <button type="button" aria-disabled={!exists} onClick={() => exists && setQuery({ page: String(to) })}>
        {label}
      </button>
    );
  };
  const pager = pages > 1 && (
    <nav class="pager" aria-label={`Pages of ${noun}`}>
      <span class="muted">
        {number(start + 1)}–{number(start + shown.length)} of {number(items.length)} {noun}
      </span>
      {turn("Previous", page - 1)}
      {turn("Next", page + 1)}
    </nav>
  );
  return { shown, pager };
}
