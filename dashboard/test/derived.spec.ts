// What the page works out for itself. These tests open no browser.
import { expect, test } from "@playwright/test";
import type { Details, Queue } from "../src/model.ts";
import { queueTree } from "../src/views/queueTree.ts";
import { NOT_RECORDED, spans } from "../src/views/timeline.ts";

const time = (minute: number) => new Date(minute * 60_000).toISOString();
const event = (minute: number, reason: string, own = true) => ({
  at: time(minute),
  reason,
  own,
  message: "",
  warning: false,
});
const sample = (minute: number, state: string) => ({ at: minute * 60_000, state, usedMiB: 0 });

/** The spans, in minutes, of a workload that was created at minute 0, as seen at minute 100. */
function timeline(state: string, known: Partial<Details>) {
  const details = { uid: "u", suspended: false, status: {}, refusals: {}, samples: [], ...known };
  const all = spans({ namespace: "n", name: "w", createdAt: time(0), state }, details, 100 * 60_000);
  return all.map((span) => `${span.state} ${span.from / 60_000}-${span.to / 60_000}`);
}

test("the timeline takes events until the dashboard started, and its own samples from then on", () => {
  const events = [
    event(0, "Queued"),
    event(5, "Running"),
    event(6, "Failed", false),
    event(10, "Frozen"),
    event(20, "Preempted"),
    event(70, "Running"),
  ];
  const samples = [sample(50, "Queued"), sample(60, "Hibernating"), sample(80, "Succeeded")];
  expect(timeline("Succeeded", { events, samples })).toEqual([
    "Queued 0-5",
    "Running 5-10",
    "Frozen 10-20",
    "Queued 20-60",
    "Hibernating 60-80",
  ]);
});

test("the timeline does not guess at a time whose events have expired", () => {
  const samples = [sample(90, "Running")];
  expect(timeline("Running", { samples })).toEqual([`${NOT_RECORDED} 0-90`, "Running 90-100"]);
  const conditions = [{ type: "Running", status: "True", lastTransitionTime: time(30) }];
  expect(timeline("Running", { samples, status: { conditions } })).toEqual([`${NOT_RECORDED} 0-30`, "Running 30-100"]);
});

test("the tree lists every queue once, also with a missing parent or a cycle", () => {
  const queue = (name: string, parent?: string, guarantee?: number): Queue => ({
    name,
    parent,
    guarantee,
    problems: [],
  });
  const tree = queueTree([
    queue("leaf", "mid", 2),
    queue("mid", "top"),
    queue("top"),
    queue("orphan", "gone"),
    queue("x", "y"),
    queue("y", "x"),
  ]);
  const lines = tree.map((each) => `${"-".repeat(each.depth)}${each.queue.name} ${each.guarantee}`);
  expect(lines).toEqual(["orphan 0", "top 2", "-mid 2", "--leaf 2", "x 0", "-y 0"]);
});
