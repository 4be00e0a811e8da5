import { useEffect, useState } from "preact/hooks";
import type { Tables } from "./model.ts";

/** The state of the page's connection to kubectl berth dashboard. */
export type Link = "Connecting" | "Open" | "Lost" | "Busy" | "Refused";

const RETRY_MILLIS = 2000;

type Change = [table: keyof Tables, key: string, row: unknown];

const EMPTY: Tables = { gpunodes: new Map(), gpuqueues: new Map(), gpuworkloads: new Map(), sources: new Map() };

/** Tables that have not changed keep their identity, so what is derived from them is not computed again. */
function apply(tables: Tables, changes: Change[]): Tables {
  const changed: Partial<Record<keyof Tables, Map<string, unknown>>> = {};
  for (const [table, key, row] of changes) {
    changed[table] ??= new Map<string, unknown>(tables[table]);
    if (row === null) changed[table].delete(key);
    else changed[table].set(key, row);
  }
  return { ...tables, ...changed } as Tables;
}

/** An EventSource does not tell the status of a failure, so this asks for a small file, which has the same checks. */
async function whyLost(): Promise<Link> {
  const response = await fetch("icon.svg", { signal: AbortSignal.timeout(RETRY_MILLIS) }).catch(() => undefined);
  if (response?.status === 403) return "Refused";
  return response?.status === 429 ? "Busy" : "Lost";
}

export function useLive() {
  const [tables, setTables] = useState(EMPTY);
  const [link, setLink] = useState<Link>("Connecting");
  useEffect(() => {
    let stream: EventSource | undefined;
    let retry: number | undefined;
    const disconnect = () => {
      clearTimeout(retry);
      stream?.close();
      stream = undefined;
    };
    const connect = () => {
      disconnect();
      const opened = new EventSource("api/stream");
      let first = true;
      stream = opened;
      opened.onmessage = (message) => {
        const changes: Change[] = JSON.parse(message.data);
        // The first message of each connection holds every row.
        const whole = first;
        first = false;
        setTables((known) => apply(whole ? EMPTY : known, changes));
        setLink("Open");
      };
      opened.onerror = async () => {
        // The browser's own retries end at the first HTTP error, so the timer makes all of them.
        opened.close();
        const why = await whyLost();
        if (stream !== opened) return;
        setLink(why);
        if (why !== "Refused") retry = window.setTimeout(connect, RETRY_MILLIS);
      };
    };
    // A browser allows six connections to a host, so a tab that is hidden gives up its own.
    const followVisibility = () => (document.hidden ? disconnect() : connect());
    connect();
    document.addEventListener("visibilitychange", followVisibility);
    return () => {
      document.removeEventListener("visibilitychange", followVisibility);
      disconnect();
    };
  }, []);
  return { tables, link };
}

/** The time, renewed each second. */
export function useNow() {
  const [, setNow] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
