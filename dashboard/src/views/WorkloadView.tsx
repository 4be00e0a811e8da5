import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { request, usePolled } from "../api.ts";
import { Icon } from "../components/Icon.tsx";
import { Card, Heading, StateBadge, toneOf } from "../components/layout.tsx";
import { EmptyTable, Failure, Loading, Notice } from "../components/Notice.tsx";
import { amount, clock, memory, sentence } from "../format.ts";
import { type Action, type Details, stateOf, sum, type Tables, type Workload, waits } from "../model.ts";
import { link } from "../route.ts";
import { phaseLabel } from "./NodeCard.tsx";
import { distinctEvents } from "./timeline.ts";
import { Timeline, VramChart } from "./WorkloadCharts.tsx";
import { scopeNote } from "./WorkloadsView.tsx";

const REFRESH_MILLIS = 3000;
const JOULES_PER_KWH = 3_600_000;
const LABELS: Record<Action, string> = { suspend: "Suspend", resume: "Resume", checkpoint: "Checkpoint" };

interface Outcome {
  tone: "plain" | "good" | "bad";
  message: string;
}

function Buttons(props: {
  id: string;
  details: Details;
  resumes: boolean;
  busy: boolean;
  report: (outcome: Outcome) => void;
}) {
  const { id, details, busy, report } = props;
  const act = async (action: Action) => {
    const refusal = details.refusals[action];
    if (busy) return;
    if (refusal) return report({ tone: "bad", message: refusal });
    report({ tone: "plain", message: action === "checkpoint" ? "Waiting for the checkpoint" : "Asking the cluster" });
    try {
      const response = await request(`workloads/${id}/${action}?uid=${details.uid}`, { method: "POST" });
      report({ tone: "good", message: (await response.json()).message });
    } catch (error) {
      report({ tone: "bad", message: (error as Error).message });
    }
  };
  // A button that cannot be used still takes the focus and a click, so that it can say why.
  const button = (action: Action) => (
    <button
      type="button"
      aria-disabled={busy || action in details.refusals}
      title={details.refusals[action]}
      onClick={() => act(action)}
    >
      <Icon name={action} />
      {LABELS[action]}
    </button>
  );
  return (
    <>
      {button("checkpoint")}
      {button(props.resumes ? "resume" : "suspend")}
    </>
  );
}

function Why({ workload, details }: { workload: Workload; details?: Details }) {
  const nearest = details?.status.nearestGpu;
  const title = waits(workload) ? "Why it waits" : "Status";
  return (
    <section class="card why" data-tone={toneOf(stateOf(workload))} aria-label={title}>
      <h2>
        {title}: {workload.reason ?? "Pending"}
      </h2>
      <p>{workload.message ?? "The operator has not looked at it yet."}</p>
      {nearest && (
        <p class="muted">
          The nearest is GPU {nearest.index} of <a href={link("cluster", { node: nearest.node })}>{nearest.node}</a> (
          {nearest.model}), with {memory(nearest.freeMiB)} free of the {memory(nearest.neededMiB)} needed.
        </p>
      )}
    </section>
  );
}

function Facts({ workload, details: { status } }: { workload: Workload; details: Details }) {
  const facts: [string, ComponentChildren][] = [
    ["VRAM asked", workload.vram],
    ["VRAM used", workload.vramUsedMiB === undefined ? undefined : memory(workload.vramUsedMiB)],
    ["Peak", status.peakVramMiB === undefined ? undefined : memory(status.peakVramMiB)],
    ["Suggested request", status.suggestedVram],
    ["Priority", workload.priority],
    ["Queue", workload.queue && <a href={link("queues", { queue: workload.queue })}>{workload.queue}</a>],
    ["Place in the queue", workload.queuePosition],
    ["Node", workload.node && <a href={link("cluster", { node: workload.node })}>{workload.node}</a>],
    ["Pod", status.podName],
    ["Phase", workload.mlPhase && phaseLabel(workload.mlPhase)],
    ["Idle since", status.idleSince && clock(Date.parse(status.idleSince))],
    ["Enforced by", status.enforcement],
    ["Energy", status.energyJoules ? `${amount(status.energyJoules / JOULES_PER_KWH)} kWh` : undefined],
    ["Preemptions", workload.preemptions],
    ["Last preemption", status.lastPreemption],
  ];
  return (
    <Card title="Details">
      <dl class="facts">
        {facts
          .filter(([, value]) => value !== undefined)
          .map(([name, value]) => (
            <div key={name}>
              <dt class="muted">{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </Card>
  );
}

function Events({ events }: Pick<Details, "events">) {
  return (
    <Card title="Events">
      {!events && <Notice icon="lock" title="You may not see the events" />}
      {events?.length === 0 && (
        <Notice icon="waiting" title="No recent events">
          The cluster keeps them for about an hour.
        </Notice>
      )}
      <ol class="events">
        {distinctEvents(events ?? []).map((event) => (
          <li
            key={`${event.at} ${event.reason} ${event.message}`}
            data-tone={event.warning ? "bad" : toneOf(event.reason)}
          >
            <time class="muted" dateTime={event.at}>
              {clock(Date.parse(event.at))}
            </time>
            <strong>{event.reason}</strong>
            <span>{event.message}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

/** The grant over all its GPUs, for a user who may read its node. */
function grantMiB(workload: Workload, tables: Tables) {
  const grants = tables.gpunodes.get(workload.node ?? "")?.gpus.flatMap((gpu) => gpu.grants) ?? [];
  return sum(grants, (grant) => (grant.uid === workload.podUid ? grant.vramMiB : 0));
}

function Found({ id, workload, tables }: { id: string; workload: Workload; tables: Tables }) {
  const [outcome, setOutcome] = useState<Outcome>();
  const { value: details, error } = usePolled<Details>(
    `workloads/${id}`,
    REFRESH_MILLIS,
    JSON.stringify([workload, outcome]),
  );
  const frozenWhileIdle = stateOf(workload) === "Frozen" && details?.status.idleSince !== undefined;
  const trail = (
    <>
      <a href={link("workloads")}>Workloads</a> /{" "}
      <a href={link("workloads", { namespace: workload.namespace })}>{workload.namespace}</a>
    </>
  );
  return (
    <>
      <Heading
        title={
          <>
            {workload.name} <StateBadge state={stateOf(workload)} />
          </>
        }
        note={trail}
      >
        {details && (
          <Buttons
            id={id}
            details={details}
            resumes={details.suspended || frozenWhileIdle}
            busy={outcome?.tone === "plain"}
            report={setOutcome}
          />
        )}
      </Heading>
      <p class="outcome" role="status" aria-label="Outcome" data-tone={outcome?.tone}>
        {outcome && sentence(outcome.message)}
      </p>
      <Why workload={workload} details={details} />
      {details ? (
        <>
          <Timeline workload={workload} details={details} />
          <div class="columns">
            <VramChart samples={details.samples} grantMiB={grantMiB(workload, tables) || details.askedMiB} />
            <Facts workload={workload} details={details} />
          </div>
          <Events events={details.events} />
        </>
      ) : (
        <div class="card">{error ? <Failure what="its details" error={error} /> : <Loading what="its details" />}</div>
      )}
    </>
  );
}

export function WorkloadView({ id, tables }: { id: string; tables: Tables }) {
  const workload = tables.gpuworkloads.get(id);
  if (workload) return <Found id={id} workload={workload} tables={tables} />;
  return (
    <div class="card">
      <EmptyTable source={tables.sources.get("gpuworkloads")} what="the workloads">
        <Notice icon="search" title={`There is no workload ${id}`}>
          {scopeNote(tables) ?? "It may have been deleted."} <a href={link("workloads")}>See the workloads</a>
        </Notice>
      </EmptyTable>
    </div>
  );
}
