import { Icon } from "../components/Icon.tsx";
import { count, memory, power, share } from "../format.ts";
import { distinct, type Gpu, type GpuNode, type Grant, podsOn, sum, type Workload } from "../model.ts";
import { workloadLink } from "../route.ts";
import { namespaceColour } from "../theme.ts";

interface Context {
  byPod: ReadonlyMap<string | undefined, Workload>;
  /** The grants of other namespaces are dimmed. */
  team?: Set<string>;
}

const PHASES = new Map([
  ["DataLoading", "Loading data"],
  ["GpuCompute", "Computing"],
  ["NcclCollective", "Collective"],
  ["OptimizerStep", "Optimizer"],
]);

export const phaseLabel = (phase?: string) => (phase ? (PHASES.get(phase) ?? phase) : "–");

/** A pod that is over its grant takes the room that it uses. */
const booked = (grant: Grant) => Math.max(grant.vramMiB, grant.usedMiB ?? 0);

function GrantSegment({ grant, scale, byPod, team }: { grant: Grant; scale: number } & Context) {
  const workload = byPod.get(grant.uid);
  const used = grant.usedMiB ?? 0;
  const name = workload?.name ?? grant.name;
  const label = `${grant.namespace}/${name} uses ${memory(used)} of ${memory(grant.vramMiB)}`;
  return (
    <a
      class="grant"
      href={workload && workloadLink(workload)}
      title={label}
      aria-label={label}
      data-dimmed={team && !team.has(grant.namespace)}
      data-over={used > grant.vramMiB}
      style={{
        width: share(booked(grant), scale),
        "--colour": namespaceColour(grant.namespace),
        "--used": share(used, booked(grant)),
      }}
    >
      <span>{name}</span>
      <small>{memory(grant.vramMiB)}</small>
    </a>
  );
}

function Trouble({ gpu: { fault, reason } }: { gpu: Gpu }) {
  if (!fault && reason === "device_plugin")
    return (
      <p class="trouble" data-tone="plain">
        Observed only: the device plugin hands it out
      </p>
    );
  const xid = fault?.xid === undefined ? "" : ` after XID ${fault.xid}`;
  return (
    <p class="trouble" data-tone={fault ? "bad" : "warn"}>
      <Icon name="warning" />
      {fault ? `Fault${xid}. Recovery: ${fault.action}` : `Takes no new grants: ${reason ?? "no reason is given"}`}
    </p>
  );
}

function GpuRow({ gpu, ...context }: { gpu: Gpu } & Context) {
  const other = gpu.otherMiB ?? 0;
  const scale = Math.max(gpu.usableMiB ?? 0, sum(gpu.grants, booked) + other);
  return (
    <li class="gpu" aria-label={`GPU ${gpu.index}`}>
      <span class="index">{gpu.index}</span>
      <div class="bar" data-unavailable={!gpu.available}>
        {gpu.grants.map((grant) => (
          <GrantSegment key={grant.uid} grant={grant} scale={scale} {...context} />
        ))}
        {other > 0 && (
          <span class="other" title={`Unmanaged: ${memory(other)}`} style={{ width: share(other, scale) }} />
        )}
        {gpu.grants.length === 0 && other === 0 && gpu.available && <span class="free">Free</span>}
      </div>
      <span class="memory" title="Granted, of the usable memory">
        {memory(gpu.grantedMiB ?? 0)} <span class="muted">/ {memory(gpu.usableMiB ?? 0)}</span>
      </span>
      <span class="phase" data-phase={gpu.mlPhase ?? "Idle"}>
        {phaseLabel(gpu.mlPhase)}
      </span>
      <span class="power muted">{gpu.powerW === undefined ? "–" : power(gpu.powerW)}</span>
      {(gpu.fault || !gpu.available) && <Trouble gpu={gpu} />}
      {gpu.unmanagedPods.map((pod) => (
        <p key={pod.uid} class="trouble" data-tone="plain">
          Unmanaged: {pod.namespace}/{pod.name} uses {memory(pod.usedMiB ?? 0)}
        </p>
      ))}
      {gpu.frozen.map((grant) => {
        const workload = context.byPod.get(grant.uid);
        return (
          <p key={grant.uid} class="trouble" data-tone="ice">
            Frozen:{" "}
            <a href={workload && workloadLink(workload)}>
              {grant.namespace}/{workload?.name ?? grant.name}
            </a>{" "}
            {memory(grant.vramMiB)}
          </p>
        );
      })}
    </li>
  );
}

export function NodeCard({ node, ...context }: { node: GpuNode } & Context) {
  const models = distinct(node.gpus.map((gpu) => gpu.model)).join(", ");
  const pods = new Set(node.gpus.flatMap(podsOn).map((pod) => pod.uid)).size;
  return (
    <section class="card node" aria-label={node.name}>
      <header>
        <h2>{node.name}</h2>
        <span class="muted">{models ? `${models} · ${count(pods, "pod")}` : "No GPU is reported"}</span>
      </header>
      {node.problem && (
        <p class="trouble" data-tone="bad">
          <Icon name="warning" />
          {node.problem}
        </p>
      )}
      <ul>
        {node.gpus.map((gpu) => (
          <GpuRow key={gpu.index} gpu={gpu} {...context} />
        ))}
      </ul>
    </section>
  );
}
