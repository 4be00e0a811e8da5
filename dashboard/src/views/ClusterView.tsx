import { useMemo } from "preact/hooks";
import { type Option, options, paged, Search, Select } from "../components/filters.tsx";
import { Heading, Key, Stat } from "../components/layout.tsx";
import { EmptyTable, Notice } from "../components/Notice.tsx";
import { count, memory, number, percent, power } from "../format.ts";
import {
  byName,
  distinct,
  type Gpu,
  type GpuNode,
  podsOn,
  stateOf,
  sum,
  type Tables,
  type Workload,
} from "../model.ts";
import { link } from "../route.ts";
import { NEUTRAL, namespaceColour } from "../theme.ts";
import { NodeCard } from "./NodeCard.tsx";

const NODES_PER_PAGE = 20;
const NAMESPACES_IN_LEGEND = 8;

const namespacesOn = (nodes: GpuNode[]) =>
  distinct(nodes.flatMap((node) => node.gpus).flatMap((gpu) => podsOn(gpu).map((pod) => pod.namespace)));

/** A team is a namespace, or "queue:NAME" for the namespaces of a queue and of those below it. */
function teamNamespaces(team: string, queues: Tables["gpuqueues"]) {
  if (!team.startsWith("queue:")) return new Set([team]);
  const names = new Set([team.slice("queue:".length)]);
  for (const name of names) {
    for (const queue of queues.values()) if (queue.parent === name) names.add(queue.name);
  }
  return new Set([...names].flatMap((name) => queues.get(name)?.namespaces ?? []));
}

function filter(nodes: GpuNode[], query: URLSearchParams, team?: Set<string>) {
  const name = (query.get("node") ?? "").trim().toLowerCase();
  const model = query.get("model");
  const unavailableOnly = query.get("show") === "unavailable";
  const wanted = (gpu: Gpu) =>
    (!model || gpu.model === model) &&
    !(unavailableOnly && gpu.available) &&
    (!team || podsOn(gpu).some((pod) => team.has(pod.namespace)));
  return nodes
    .filter((node) => node.name.includes(name))
    .filter((node) => node.gpus.some(wanted) || (node.gpus.length === 0 && !model && !team))
    .map((node) => ({ ...node, gpus: node.gpus.filter(wanted) }));
}

function Totals({ nodes, workloads }: { nodes: GpuNode[]; workloads?: Workload[] }) {
  const gpus = nodes.flatMap((node) => node.gpus);
  const usable = sum(gpus, (gpu) => gpu.usableMiB);
  const granted = sum(gpus, (gpu) => gpu.grantedMiB);
  const used = sum(gpus, (gpu) => gpu.usedMiB);
  const unavailable = gpus.filter((gpu) => !gpu.available).length;
  const metered = gpus.filter((gpu) => gpu.powerW !== undefined);
  const inState = (state: string) =>
    workloads ? number(workloads.filter((each) => stateOf(each) === state).length) : "–";
  const trouble = <a href={link("cluster", { show: "unavailable" })}>{number(unavailable)} unavailable</a>;
  return (
    <div class="stats">
      <Stat
        label="GPUs"
        value={number(gpus.length)}
        note={
          <>
            on {count(nodes.length, "node")}
            {unavailable > 0 && <>, {trouble}</>}
          </>
        }
      />
      <Stat
        label="VRAM granted"
        value={percent(granted, usable)}
        note={`${memory(granted)} of ${memory(usable)}`}
        of={[granted, usable]}
      />
      <Stat
        label="VRAM used"
        value={percent(used, usable)}
        note={`${memory(used)} of ${memory(usable)}`}
        of={[used, usable]}
      />
      <Stat
        label="Power"
        value={metered.length ? power(sum(metered, (gpu) => gpu.powerW)) : "–"}
        note={`measured on ${count(metered.length, "GPU")}`}
      />
      <Stat
        label="Running workloads"
        value={inState("Running")}
        note={<a href={link("queues")}>{inState("Queued")} queued</a>}
      />
    </div>
  );
}

function Legend({ namespaces }: { namespaces: string[] }) {
  return (
    <div class="legend">
      {namespaces.slice(0, NAMESPACES_IN_LEGEND).map((namespace) => (
        <Key key={namespace} colour={namespaceColour(namespace)}>
          {namespace}
        </Key>
      ))}
      {namespaces.length > NAMESPACES_IN_LEGEND && <span>and {namespaces.length - NAMESPACES_IN_LEGEND} more</span>}
      <span class="spacer" />
      <Key colour={NEUTRAL} kind="used">
        Used
      </Key>
      <Key colour={NEUTRAL} kind="granted">
        Granted, not used
      </Key>
      <Key colour={NEUTRAL} kind="hatched">
        Unmanaged
      </Key>
    </div>
  );
}

export function ClusterView({ tables, query }: { tables: Tables; query: URLSearchParams }) {
  const all = useMemo(() => [...tables.gpunodes.values()].sort((a, b) => byName(a.name, b.name)), [tables.gpunodes]);
  const workloads = useMemo(() => [...tables.gpuworkloads.values()], [tables.gpuworkloads]);
  const byPod = useMemo(() => new Map(workloads.map((workload) => [workload.podUid, workload])), [workloads]);
  const namespaces = useMemo(() => namespacesOn(all), [all]);
  if (all.length === 0) {
    return (
      <>
        <Heading
          title="Cluster"
          note={
            <>
              Your own work is under <a href={link("workloads")}>Workloads</a>.
            </>
          }
        />
        <div class="card">
          <EmptyTable source={tables.sources.get("gpunodes")} what="the cluster's GPUs">
            <Notice icon="cluster" title="No GPU nodes yet">
              A node appears here once its agent reports. <code>kubectl berth doctor</code> says why none does.
            </Notice>
          </EmptyTable>
        </div>
      </>
    );
  }
  const source = tables.sources.get("gpuworkloads");
  const listedWhole = source && source.state !== "Forbidden" && !source.scope;
  const chosenTeam = query.get("team");
  const team = chosenTeam ? teamNamespaces(chosenTeam, tables.gpuqueues) : undefined;
  const nodes = filter(all, query, team);
  const { shown, pager } = paged(nodes, query, NODES_PER_PAGE, "nodes");
  const models = distinct(all.flatMap((node) => node.gpus.map((gpu) => gpu.model)));
  const queues = distinct(tables.gpuqueues.keys()).map((name): Option => [`queue:${name}`, `${name} (queue)`]);
  return (
    <>
      <Heading title="Cluster" note="Every GPU, its grants, and what they use.">
        <Search query={query} name="node" label="Find a node" />
        <Select query={query} name="model" label="Model" unset="All models" choices={options(models)} />
        <Select
          query={query}
          name="team"
          label="Team"
          unset="All teams"
          choices={[...options(namespaces), ...queues]}
        />
        <Select
          query={query}
          name="show"
          label="Health"
          unset="Any health"
          choices={[["unavailable", "Unavailable"]]}
        />
      </Heading>
      <Totals nodes={all} workloads={listedWhole ? workloads : undefined} />
      <Legend namespaces={namespacesOn(shown)} />
      {nodes.length === 0 && (
        <div class="card">
          <Notice icon="search" title="No GPU matches these filters">
            <a href={link("cluster")}>Clear the filters</a>
          </Notice>
        </div>
      )}
      <div class="nodes">
        {shown.map((node) => (
          <NodeCard key={node.name} node={node} byPod={byPod} team={team} />
        ))}
      </div>
      {pager}
    </>
  );
}
