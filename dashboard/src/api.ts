import { useEffect, useRef, useState } from "preact/hooks";

/** The status is 0 if the server did not answer. */
export class ApiError extends Error {
  status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export async function request(path: string, init?: RequestInit) {
  const response = await fetch(`api/${path}`, init).catch(() => {
    throw new ApiError(0, "kubectl berth dashboard does not answer");
  });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).message);
  return response;
}

export interface Polled<T> {
  value?: T;
  error?: ApiError;
}

/** Reads a path at intervals, and at once when `version` changes. After an error the last value stays. */
export function usePolled<T>(path: string, intervalMillis: number, version?: unknown): Polled<T> {
  const [answer, setAnswer] = useState<Polled<T> & { path?: string }>({});
  const refresh = useRef(() => {});
  useEffect(() => {
    const abort = new AbortController();
    let reading = false;
    let outdated = false;
    const read = async () => {
      outdated = reading;
      if (reading) return;
      reading = true;
      try {
        const value: T = await (await request(path, { signal: abort.signal })).json();
        setAnswer({ path, value });
      } catch (error) {
        if (abort.signal.aborted) return;
        const known = error instanceof ApiError ? error : new ApiError(0, String(error));
        setAnswer((last) => ({ path, value: last.path === path ? last.value : undefined, error: known }));
      }
      reading = false;
      if (outdated) void read();
    };
    refresh.current = read;
    const timer = setInterval(() => document.hidden || reading || read(), intervalMillis);
    return () => {
      clearInterval(timer);
      abort.abort();
    };
  }, [path, intervalMillis]);
  useEffect(() => void refresh.current(), [path, version]);
  return answer.path === path ? answer : {};
}
