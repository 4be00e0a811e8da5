import { useEffect, useState } from "preact/hooks";
import type { Tables } from "./model.ts";

/** The state of the page's connection to kubectl berth dashboard. */
export type Link = "Connecting" | "Open" | "Lost" | "Refused";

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

export function useLive() {
  const [tables, setTables] = useState(EMPTY);
  const [link, setLink] = useState<Link>("Connecting");
  useEffect(() => {
    let stream: EventSource | undefined;
    // A browser allows six connections to a host, so a tab that is hidden gives up its own.
    const connect = () => {
      stream?.close();
      if (document.hidden && stream) return;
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
      opened.onerror = () => {
        first = true;
        setLink(opened.readyState === EventSource.CLOSED ? "Refused" : "Lost");
      };
    };
    connect();
    document.addEventListener("visibilitychange", connect);
    return () => {
      document.removeEventListener("visibilitychange", connect);
      stream?.close();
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
