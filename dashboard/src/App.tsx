import { useEffect, useRef } from "preact/hooks";
import { Icon } from "./components/Icon.tsx";
import { Notice } from "./components/Notice.tsx";
import { sentence } from "./format.ts";
import { type Link, useLive } from "./live.ts";
import type { Tables } from "./model.ts";
import { link, type Route, useRoute } from "./route.ts";
import { ThemeContext, useTheme } from "./theme.ts";
import { ClusterView } from "./views/ClusterView.tsx";
import { QueuesView } from "./views/QueuesView.tsx";
import { UsageView } from "./views/UsageView.tsx";
import { WorkloadsView } from "./views/WorkloadsView.tsx";
import { WorkloadView } from "./views/WorkloadView.tsx";

const SECTIONS = { cluster: "Cluster", queues: "Queues", workloads: "Workloads", usage: "Usage" } as const;

function View({ route: { path, query }, tables }: { route: Route; tables: Tables }) {
  const [section = "cluster", namespace, name] = path;
  if (section === "cluster") return <ClusterView tables={tables} query={query} />;
  if (section === "queues") return <QueuesView tables={tables} query={query} />;
  if (section === "workloads" && namespace && name) {
    return <WorkloadView key={path.join("/")} tables={tables} id={`${namespace}/${name}`} />;
  }
  if (section === "workloads") return <WorkloadsView tables={tables} query={query} />;
  if (section === "usage") return <UsageView tables={tables} query={query} />;
  return <Notice icon="search" title="There is no such view" />;
}

/** Says why the figures may be out of date, if they may. */
function outage(connection: Link, tables: Tables) {
  if (connection === "Refused")
    return "This link is no longer valid. Open the URL that kubectl berth dashboard has printed.";
  if (connection === "Busy") return "The dashboard has too many tabs open. Close some, and this one will connect.";
  if (connection === "Lost")
    return "The command kubectl berth dashboard does not answer. If it has ended, run it again.";
  const sources = [tables.sources.get("cluster"), ...tables.sources.values()];
  const problem = sources.find((source) => source?.state === "Disconnected")?.message;
  return problem && `The dashboard keeps trying: ${sentence(problem)}`;
}

function focusSearchOnSlash(event: KeyboardEvent) {
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key === "/" && search && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
  }
}

export function App() {
  const route = useRoute();
  const { tables, link: connection } = useLive();
  const { theme, toggle } = useTheme();
  const main = useRef<HTMLElement>(null);
  const section = route.path[0] ?? "cluster";
  const path = route.path.join("/");
  const shownPath = useRef(path);
  useEffect(() => {
    document.title = `${path.split("/").at(-1) || "cluster"} · Berth`;
    if (shownPath.current !== path) {
      main.current?.focus();
      scrollTo(0, 0);
    }
    shownPath.current = path;
  }, [path]);
  useEffect(() => addEventListener("keydown", focusSearchOnSlash), []);
  const problem = outage(connection, tables);
  const status = problem ? "Disconnected" : connection === "Open" ? "Live" : "Connecting";
  const otherTheme = theme === "dark" ? "light" : "dark";
  return (
    <ThemeContext.Provider value={theme}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <a class="brand" href={link("cluster")}>
          <img src="icon.svg" alt="" width="26" height="26" />
          Berth
        </a>
        <nav aria-label="Views">
          {Object.entries(SECTIONS).map(([key, label]) => (
            <a key={key} href={link(key)} aria-current={key === section ? "page" : undefined}>
              <Icon name={key as keyof typeof SECTIONS} />
              {label}
            </a>
          ))}
        </nav>
        <span class="server">{tables.sources.get("cluster")?.scope?.replace(/^https?:\/\//, "")}</span>
        <span class="connection" data-status={status} role="status" aria-label="Connection">
          {status}
        </span>
        <button type="button" class="quiet" onClick={toggle} aria-label={`Use the ${otherTheme} theme`}>
          <Icon name={otherTheme} />
        </button>
      </header>
      {problem && (
        <p class="banner" role="alert">
          <Icon name="warning" />
          <span>
            <strong>These figures may be out of date.</strong> {problem}
          </span>
        </p>
      )}
      <main ref={main} tabIndex={-1} class={problem ? "stale" : undefined}>
        <View route={route} tables={tables} />
      </main>
    </ThemeContext.Provider>
  );
}
