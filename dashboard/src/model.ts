// The rows of the server's stream, as Rows.java writes them. States, phases and reasons are open sets of text.

export interface Grant {
  namespace: string;
  name: string;
  uid: string;
  vramMiB: number;
  usedMiB?: number;
}

export interface Gpu {
  index: number;
  model: string;
  usableMiB?: number;
  grantedMiB?: number;
  usedMiB?: number;
  otherMiB?: number;
  available?: boolean;
  reason?: string;
  mlPhase?: string;
  powerW?: number;
  fault?: { action: string; xid?: number };
  grants: Grant[];
  /** Grants whose memory has left the GPU. */
  frozen: Grant[];
  /** Pods that got the GPU from the device plugin. */
  unmanagedPods: Omit<Grant, "vramMiB">[];
}

export interface GpuNode {
  name: string;
  problem?: string;
  gpus: Gpu[];
}

export interface Queue {
  name: string;
  parent?: string;
  guarantee?: number;
  limit?: number;
  weight?: number;
  usedGpus?: number;
  fairShareGpus?: number;
  waiting?: number;
  namespaces?: string[];
  problems: string[];
}

export interface Workload {
  namespace: string;
  name: string;
  createdAt: string;
  state?: string;
  reason?: string;
  message?: string;
  priority?: number;
  queue?: string;
  queuePosition?: number;
  queuedAt?: string;
  vram?: string;
  podUid?: string;
  node?: string;
  vramUsedMiB?: number;
  mlPhase?: string;
  preemptions?: number;
}

/** How far one table can be trusted. It has none until it has been read. The source "cluster" stands for the API server itself. */
export interface Source {
  state: "Live" | "Forbidden" | "Disconnected";
  message?: string;
  scope?: string;
}

export interface Tables {
  gpunodes: ReadonlyMap<string, GpuNode>;
  gpuqueues: ReadonlyMap<string, Queue>;
  gpuworkloads: ReadonlyMap<string, Workload>;
  sources: ReadonlyMap<string, Source>;
}

export type Action = "suspend" | "resume" | "checkpoint";

export interface Sample {
  at: number;
  state: string;
  usedMiB: number;
}

export interface WorkloadEvent {
  at: string;
  reason: string;
  message: string;
  warning: boolean;
  own: boolean;
}

/** WorkloadApi.Details. */
export interface Details {
  uid: string;
  suspended: boolean;
  askedMiB?: number;
  status: {
    podName?: string;
    peakVramMiB?: number;
    suggestedVram?: string;
    enforcement?: string;
    energyJoules?: number;
    idleSince?: string;
    lastPreemption?: string;
    nearestGpu?: { node: string; index: number; model: string; neededMiB: number; freeMiB: number };
    conditions?: { type: string; status: string; lastTransitionTime?: string }[];
  };
  refusals: Partial<Record<Action, string>>;
  samples: Sample[];
  events?: WorkloadEvent[];
}

export interface UsageRow {
  name: string;
  gpuHours: number;
  idleGpuHours: number;
  grantedGiBHours: number;
  usedGiBHours: number;
  kWh: number;
  co2Kg: number;
  cost: number;
}

export interface WasteRow {
  namespace: string;
  name: string;
  grantedVramMiB: number;
  peakVramMiB: number;
  suggestedVram?: string;
  wastedGiBHours: number;
  wastedGpuHours: number;
  wastedCost?: number;
}

/** UsageApi.Overview. */
export interface Usage {
  report: {
    from: string;
    to: string;
    by: string;
    namespace?: string;
    currency?: string;
    rows: UsageRow[];
    total: UsageRow;
    warnings: string[];
  };
  charted: string[];
  days: { day: string; rows: UsageRow[]; total: UsageRow }[];
  waste: WasteRow[];
  wasteCount: number;
}

export const UNALLOCATED = "(unallocated)";

/** The part of a total that workloads held. */
export const allocated = (part: { rows: UsageRow[]; total: UsageRow }, figure: Exclude<keyof UsageRow, "name">) =>
  Math.max(0, part.total[figure] - (part.rows.find((row) => row.name === UNALLOCATED)?.[figure] ?? 0));

export const podsOn = (gpu: Gpu) => [...gpu.grants, ...gpu.frozen, ...gpu.unmanagedPods];

export const stateOf = (workload: Workload) => workload.state ?? "Queued";

export const isFinished = (state: string) => state === "Succeeded" || state === "Failed";

export const waits = (workload: Workload) => ["Queued", "Rejected", "Frozen"].includes(stateOf(workload));

export const sum = <T>(items: readonly T[], value: (item: T) => number | undefined) =>
  items.reduce((total, item) => total + (value(item) ?? 0), 0);

/** Orders names as people do, with node-2 before node-10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const distinct = (names: Iterable<string>) => [...new Set(names)].sort(byName);
