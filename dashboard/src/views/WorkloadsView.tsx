import { useMemo } from "preact/hooks";
import { options, paged, Search, Select } from "../components/filters.tsx";
import { Heading, StateBadge, Table } from "../components/layout.tsx";
import { EmptyTable, Notice } from "../components/Notice.tsx";
import { count, duration, memory } from "../format.ts";
import { useNow } from "../live.ts";
import { byName, distinct, isFinished, stateOf, type Tables, type Workload } from "../model.ts";
import { link, workloadLink } from "../route.ts";
import { phaseLabel } from "./NodeCard.tsx";

const PER_PAGE = 50;
const FIGURES = ["Priority", "VRAM asked", "VRAM used", "Age"];

const unfinishedAndNewestFirst = (a: Workload, b: Workload) =>
  Number(isFinished(stateOf(a))) - Number(isFinished(stateOf(b))) ||
  Number(a.createdAt < b.createdAt) - Number(a.createdAt > b.createdAt) ||
  byName(a.name, b.name);

export function scopeNote(tables: Tables) {
  const scope = tables.sources.get("gpuworkloads")?.scope;
  return scope && `Only the workloads of the namespace ${scope} are shown.`;
}

export function WorkloadName({ workload }: { workload: Pick<Workload, "namespace" | "name"> }) {
  return (
    <th scope="row">
      <a href={workloadLink(workload)}>{workload.name}</a>
      <small>{workload.namespace}</small>
    </th>
  );
}

function Rows({ workloads }: { workloads: Workload[] }) {
  const now = useNow();
  return (
    <Table columns={["Workload", "State", "Node", "Phase", ...FIGURES]} figures={FIGURES}>
      {workloads.map((workload) => (
        <tr key={`${workload.namespace}/${workload.name}`}>
          <WorkloadName workload={workload} />
          <td>
            <StateBadge state={stateOf(workload)} />{" "}
            {workload.reason !== workload.state && <span class="muted">{workload.reason}</span>}
          </td>
          <td>{workload.node ?? "–"}</td>
          <td>{phaseLabel(workload.mlPhase)}</td>
          <td class="figure">{workload.priority}</td>
          <td class="figure">{workload.vram}</td>
          <td class="figure">{workload.vramUsedMiB === undefined ? "–" : memory(workload.vramUsedMiB)}</td>
          <td class="figure">{duration(now - Date.parse(workload.createdAt))}</td>
        </tr>
      ))}
    </Table>
  );
}

export function WorkloadsView({ tables, query }: { tables: Tables; query: URLSearchParams }) {
  const all = useMemo(() => [...tables.gpuworkloads.values()].sort(unfinishedAndNewestFirst), [tables.gpuworkloads]);
  const name = (query.get("name") ?? "").trim().toLowerCase();
  const namespace = query.get("namespace");
  const state = query.get("state");
  const matching = all.filter(
    (each) =>
      each.name.includes(name) && (!namespace || each.namespace === namespace) && (!state || stateOf(each) === state),
  );
  const { shown, pager } = paged(matching, query, PER_PAGE, "workloads");
  const namespaces = distinct(all.map((each) => each.namespace));
  return (
    <>
      <Heading
        title="Workloads"
        note={scopeNote(tables) ?? `${count(all.length, "workload")} in ${count(namespaces.length, "namespace")}.`}
      >
        <Search query={query} name="name" label="Find a workload" />
        <Select query={query} name="namespace" label="Namespace" unset="All namespaces" choices={options(namespaces)} />
        <Select
          query={query}
          name="state"
          label="State"
          unset="All states"
          choices={options(distinct(all.map(stateOf)))}
        />
      </Heading>
      <div class="card">
        {shown.length > 0 ? (
          <Rows workloads={shown} />
        ) : (
          <EmptyTable source={tables.sources.get("gpuworkloads")} what="the workloads">
            {all.length > 0 ? (
              <Notice icon="search" title="No workload matches these filters">
                <a href={link("workloads")}>Clear the filters</a>
              </Notice>
            ) : (
              <Notice icon="workloads" title="No workloads yet">
                Start one with <code>kubectl berth run</code>, or annotate a pod with <code>berth.dev/vram</code>.
              </Notice>
            )}
          </EmptyTable>
        )}
        {pager}
      </div>
    </>
  );
}
