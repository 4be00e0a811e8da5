const formats = [0, 1, 2].map((digits) => new Intl.NumberFormat("en", { maximumFractionDigits: digits }));

export const number = (value: number, digits: 0 | 1 | 2 = 0) => formats[digits]?.format(value) ?? "";

/** Keeps about three significant digits of a small figure, and none after the point of a large one. */
export function amount(value: number) {
  if (value > 0 && value < 0.005) return "<0.01";
  return number(value, value >= 100 ? 0 : value >= 10 ? 1 : 2);
}

export const money = (value?: number, currency?: string) =>
  currency && value !== undefined ? `${amount(value)} ${currency}` : "–";

export const count = (value: number, noun: string) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (part: number, whole: number) => (whole > 0 ? `${number((100 * part) / whole)}%` : "–");

/** A CSS length for this part of a bar. */
export const share = (part: number, whole: number) => `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;

export function memory(mib: number) {
  if (mib >= 1024 * 1024) return `${number(mib / 1024 / 1024, 1)}Ti`;
  if (mib >= 1024) return `${number(mib / 1024, 1)}Gi`;
  return mib === 0 ? "0" : `${number(mib)}Mi`;
}

export const power = (watts: number) => (watts >= 1000 ? `${number(watts / 1000, 1)} kW` : `${number(watts)} W`);

export function duration(millis: number) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  if (seconds < 60) return seconds === 0 ? "<1s" : `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
  return `${Math.floor(seconds / 86_400)}d ${Math.floor((seconds % 86_400) / 3600)}h`;
}

/** The local time, with the date unless that is today's. */
export function clock(at: number) {
  const date = new Date(at);
  const time = date.toLocaleTimeString("en-GB");
  const today = date.toDateString() === new Date().toDateString();
  return today ? time : `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${time}`;
}

/** The CLI's errors are written to follow "error: ". */
export const sentence = (text: string) => (/[.?!]$/.test(text) ? text : `${text}.`);
