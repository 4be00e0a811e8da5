import { useMemo } from "preact/hooks";
import { options, paged, Select } from "../components/filters.tsx";
import { Icon } from "../components/Icon.tsx";
import { Card, Heading, Key, StateBadge, Table } from "../components/layout.tsx";
import { EmptyTable, Notice } from "../components/Notice.tsx";
import { duration, number, share } from "../format.ts";
import { useNow } from "../live.ts";
import { byName, stateOf, sum, type Tables, type Workload, waits } from "../model.ts";
import { link } from "../route.ts";
import { type Branch, queueTree } from "./queueTree.ts";
import { scopeNote, WorkloadName } from "./WorkloadsView.tsx";

const WAITERS_PER_PAGE = 50;
const FIGURES = ["Used", "Guarantee", "Fair share", "Limit", "Waiting"];

/** The operator numbers the waiters within each queue. Those that have no place come last. */
const inOrder = (a: Workload, b: Workload) =>
  Number(a.queuePosition === undefined) - Number(b.queuePosition === undefined) ||
  (a.queuePosition ?? 0) - (b.queuePosition ?? 0) ||
  byName(a.queue ?? "", b.queue ?? "") ||
  byName(a.name, b.name);

function QueueRow({
  branch: { queue, depth, guarantee },
  scale,
  chosen,
}: {
  branch: Branch;
  scale: number;
  chosen: boolean;
}) {
  const used = queue.usedGpus ?? 0;
  const fairShare = queue.fairShareGpus ?? 0;
  return (
    <tr data-chosen={chosen}>
      <th scope="row" class="branch" data-nested={depth > 0} style={{ "--depth": depth }}>
        <a href={link("queues", { queue: queue.name })}>{queue.name}</a>
        <small class="namespaces">{queue.namespaces?.join(", ")}</small>
        {queue.problems.map((problem) => (
          <p key={problem} class="trouble" data-tone="warn">
            <Icon name="warning" />
            {problem}
          </p>
        ))}
      </th>
      <td class="wide">
        <div class="quota">
          <span class="within" style={{ width: share(Math.min(used, guarantee), scale) }} />
          <span class="borrowed" style={{ width: share(Math.max(0, used - guarantee), scale) }} />
          {guarantee > 0 && <i data-kind="guarantee" style={{ left: share(guarantee, scale) }} />}
          {fairShare > 0 && <i data-kind="share" style={{ left: share(fairShare, scale) }} />}
        </div>
      </td>
      <td class="figure strong">{number(used, 2)}</td>
      <td class="figure">{number(guarantee, 2)}</td>
      <td class="figure">{number(fairShare, 2)}</td>
      <td class="figure">{queue.limit === undefined ? "–" : number(queue.limit, 2)}</td>
      <td class="figure">{number(queue.waiting ?? 0)}</td>
    </tr>
  );
}

/** No object stands for the queue of the namespaces that are in no GpuQueue, so its figures come from the grants. */
function ImplicitQueueRow({ tables, waiters, scale }: { tables: Tables; waiters: Workload[]; scale: number }) {
  const used = implicitGpus(tables);
  const waiting = waiters.filter((workload) => !workload.queue && stateOf(workload) === "Queued").length;
  if (used === 0 && waiting === 0) return null;
  return (
    <tr>
      <th scope="row">
        Implicit queue
        <small>All other namespaces</small>
      </th>
      <td class="wide">
        <div class="quota">
          <span class="borrowed" style={{ width: share(used, scale) }} />
        </div>
      </td>
      <td class="figure strong">{number(used, 2)}</td>
      <td class="figure">0</td>
      <td class="figure">–</td>
      <td class="figure">–</td>
      <td class="figure">{number(waiting)}</td>
    </tr>
  );
}

function implicitGpus({ gpunodes, gpuqueues }: Tables) {
  const queued = new Set([...gpuqueues.values()].flatMap((queue) => queue.namespaces ?? []));
  const gpus = [...gpunodes.values()].flatMap((node) => node.gpus);
  return sum(gpus, ({ grants, usableMiB }) =>
    sum(grants, (grant) => (usableMiB && !queued.has(grant.namespace) ? grant.vramMiB / usableMiB : 0)),
  );
}

function Waiters({ waiters, query }: { waiters: Workload[]; query: URLSearchParams }) {
  const now = useNow();
  const { shown, pager } = paged(waiters, query, WAITERS_PER_PAGE, "workloads");
  return (
    <>
      <Table
        columns={["Place", "Workload", "Queue", "State", "Priority", "VRAM", "Age", "Why it waits"]}
        figures={["Priority", "VRAM", "Age"]}
      >
        {shown.map((workload) => (
          <tr key={`${workload.namespace}/${workload.name}`}>
            <td class="strong">{workload.queuePosition ?? "–"}</td>
            <WorkloadName workload={workload} />
            <td>{workload.queue ?? <span class="muted">implicit</span>}</td>
            <td>
              <StateBadge state={stateOf(workload)} />
            </td>
            <td class="figure">{workload.priority}</td>
            <td class="figure">{workload.vram}</td>
            <td class="figure">{duration(now - Date.parse(workload.queuedAt ?? workload.createdAt))}</td>
            <td class="wide prose">
              {workload.reason ?? "Pending"}
              <small>{workload.message}</small>
            </td>
          </tr>
        ))}
      </Table>
      {pager}
    </>
  );
}

export function QueuesView({ tables, query }: { tables: Tables; query: URLSearchParams }) {
  const tree = useMemo(() => queueTree(tables.gpuqueues.values()), [tables.gpuqueues]);
  const all = useMemo(() => [...tables.gpuworkloads.values()].filter(waits).sort(inOrder), [tables.gpuworkloads]);
  const chosen = query.get("queue");
  const names = tree.find((branch) => branch.queue.name === chosen)?.names ?? [chosen];
  const waiters = chosen ? all.filter((workload) => names.includes(workload.queue ?? "")) : all;
  const scale =
    1.05 *
    Math.max(
      implicitGpus(tables),
      ...tree.flatMap(({ queue, guarantee }) => [guarantee, queue.usedGpus ?? 0, queue.fairShareGpus ?? 0]),
    );
  const legend = (
    <div class="legend">
      <Key colour="var(--accent)">Within its guarantee</Key>
      <Key colour="var(--borrowed)">Borrowed</Key>
      <Key kind="guarantee">Guarantee</Key>
      <Key kind="share">Fair share</Key>
    </div>
  );
  return (
    <>
      <Heading title="Queues" note={scopeNote(tables) ?? "Each team's share of the GPUs, and who is next."}>
        <Select
          query={query}
          name="queue"
          label="Queue"
          unset="All queues"
          choices={options(tree.map((branch) => branch.queue.name))}
        />
      </Heading>
      <Card title="Shares" note={tree.length > 0 && legend}>
        {tree.length > 0 ? (
          <Table columns={["Queue", "GPUs", ...FIGURES]} figures={FIGURES}>
            {tree.map((branch) => (
              <QueueRow key={branch.queue.name} branch={branch} scale={scale} chosen={branch.queue.name === chosen} />
            ))}
            <ImplicitQueueRow tables={tables} waiters={all} scale={scale} />
          </Table>
        ) : (
          <EmptyTable source={tables.sources.get("gpuqueues")} what="the queues">
            <Notice icon="queues" title="All namespaces share one queue">
              Create a GpuQueue to give a team a guarantee and a fair share.
            </Notice>
          </EmptyTable>
        )}
      </Card>
      <Card title="Waiting" note="A place counts within its own queue.">
        {waiters.length > 0 ? (
          <Waiters waiters={waiters} query={query} />
        ) : (
          <EmptyTable source={tables.sources.get("gpuworkloads")} what="the workloads">
            <Notice icon="done" title={chosen ? `Nothing waits in ${chosen}` : "Nothing waits"} />
          </EmptyTable>
        )}
      </Card>
    </>
  );
}
