// All that a view shows is named in the URL's fragment, so every link can be reloaded.
import { useEffect, useState } from "preact/hooks";

export interface Route {
  path: string[];
  query: URLSearchParams;
}

type Parameters = Record<string, string | undefined>;

function current(): Route {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query.join("?")) };
}

export function link(path: string, parameters: Parameters = {}) {
  const query = new URLSearchParams(
    Object.entries(parameters).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

export const workloadLink = (workload: { namespace: string; name: string }) =>
  link(`workloads/${workload.namespace}/${workload.name}`);

/** Changes filters without a new entry in the history, and returns to the first page of the results. */
export function setQuery(changes: Parameters) {
  const { path, query } = current();
  history.replaceState(null, "", link(path.join("/"), { ...Object.fromEntries(query), page: undefined, ...changes }));
  dispatchEvent(new Event("hashchange"));
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
