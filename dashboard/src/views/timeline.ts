import { type Details, isFinished, stateOf, type Workload, type WorkloadEvent } from "../model.ts";

export interface Span {
  state: string;
  from: number;
  to: number;
}

export const NOT_RECORDED = "Not recorded";

/** The operator names a workload's event after the state that it has entered, but for these. */
const STATE_AFTER = new Map([
  ["Preempted", "Queued"],
  ["Unschedulable", "Queued"],
  ["PodRefused", "Queued"],
]);
const STATES = [
  "Queued",
  "Rejected",
  "Admitted",
  "Running",
  "Checkpointing",
  "Frozen",
  "Suspended",
  "Succeeded",
  "Failed",
];

/** How soon after its creation a workload has its first event. Any longer gap means that events have expired. */
const FIRST_EVENT_MILLIS = 60_000;

/** Joins what the events say of the time before the dashboard started with what it has seen itself since. */
export function spans(workload: Workload, details: Details, now: number): Span[] {
  const created = Date.parse(workload.createdAt);
  const watchedSince = details.samples[0]?.at ?? now;
  const states = new Set([...STATES, stateOf(workload), ...details.samples.map((sample) => sample.state)]);
  const fromEvents = (details.events ?? [])
    .filter((event) => event.own)
    .map((event) => ({ at: Date.parse(event.at), state: STATE_AFTER.get(event.reason) ?? event.reason }))
    .filter((mark) => states.has(mark.state));
  // The condition Running outlives the events, and tells when the present run began.
  const fromConditions = (details.status.conditions ?? [])
    .filter((each) => each.status === "True" && (each.type === "Running" || each.type === "Finished"))
    .map((each) => ({
      at: Date.parse(each.lastTransitionTime ?? ""),
      state: each.type === "Running" ? "Running" : stateOf(workload),
    }))
    .filter((mark) => mark.at < (fromEvents[0]?.at ?? now));
  const marks = [...[...fromConditions, ...fromEvents].filter((mark) => mark.at < watchedSince), ...details.samples];
  const complete = (marks[0]?.at ?? now) - created < FIRST_EVENT_MILLIS;
  const result: Span[] = [{ state: complete ? "Queued" : NOT_RECORDED, from: created, to: now }];
  for (const { at, state } of marks) {
    const last = result.at(-1);
    if (!last || last.state === state) continue;
    last.to = Math.max(last.from, at);
    result.push({ state, from: last.to, to: Math.max(last.to, now) });
  }
  return result.filter((span) => !isFinished(span.state) && span.to > span.from);
}

/** The operator leaves some events on both the workload and its pod. This lists each once, newest first. */
export function distinctEvents(events: WorkloadEvent[]) {
  return [
    ...new Map(events.map((event) => [`${event.at} ${event.reason} ${event.message}`, event])).values(),
  ].reverse();
}
