// Times the page in Chromium on a large cluster. docs/performance.md has the method.
import { readFileSync, rmSync } from "node:fs";
import { Agent, request } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { chromium, type Page } from "@playwright/test";
import { berth, type Dashboard, launchOptions, namespace, ROOT, Sandbox } from "./programs.ts";

const { values } = parseArgs({
  options: { nodes: { type: "string", default: "500" }, workloads: { type: "string", default: "10000" } },
});
const NODES = Number(values.nodes);
const WORKLOADS = Number(values.workloads);
const GPUS = 8;
const TEAMS = 20;
const LOADS = 5;
const CHANGES = 20;
const CHURN_PER_SECOND = 20;
const WRITERS = 8;

if (!Number.isInteger(NODES) || !Number.isInteger(WORKLOADS) || NODES < 1 || WORKLOADS < 2) {
  throw new Error("--nodes must be a whole number from 1, and --workloads one from 2");
}

const sandbox = new Sandbox("bench");
const range = (count: number) => Array.from({ length: count }, (_, i) => i);
const team = (job: number) => `team-${job % TEAMS}`;
const pod = (job: number) => ({
  namespace: team(job),
  name: `job-${job}-0a1b2`,
  uid: `00000000-0000-0000-0000-${String(job).padStart(12, "0")}`,
});
const uuid = (node: number, gpu: number) =>
  `GPU-00000000-0000-0000-${String(gpu).padStart(4, "0")}-${String(node).padStart(12, "0")}`;
const gpuOf = (job: number) => Math.floor(job / NODES) % GPUS;
const condition = (type: string, status = "True") => ({
  type,
  status,
  reason: type,
  message: "It runs.",
  lastTransitionTime: "2027-01-01T00:00:00Z",
});

function nodeStatus(node: number) {
  const jobs = range(Math.ceil((WORKLOADS - node) / NODES)).map((i) => node + i * NODES);
  const gpus = range(GPUS).map((index) => {
    const held = jobs.filter((job) => gpuOf(job) === index).length;
    const memory = { totalMiB: 15_360, usableMiB: 14_972, grantedMiB: 4096 * held, usedMiB: 3072 * held };
    return {
      index,
      uuid: uuid(node, index),
      model: "Tesla T4",
      ...memory,
      available: true,
      mlPhase: "GpuCompute",
      energy: { powerW: 65 },
    };
  });
  const grants = jobs.map((job) => ({
    id: pod(job).uid,
    bootId: "boot",
    pod: pod(job),
    accepted: true,
    gpus: [{ uuid: uuid(node, gpuOf(job)), vramMiB: 4096, usedMiB: 3072 }],
  }));
  const pods = jobs.map((job) => ({
    pod: pod(job),
    mlPhase: "GpuCompute",
    energyJoules: 1e6,
    phaseSeconds: { GpuCompute: 9000 },
  }));
  return { gpus, grants, pods, conditions: [condition("Ready"), condition("Sharing")] };
}

function workloadStatus(job: number) {
  const placed = {
    node: `node-${job % NODES}`,
    gpus: [uuid(job % NODES, gpuOf(job))],
    podName: pod(job).name,
    podUid: pod(job).uid,
  };
  const conditions = [condition("Admitted"), condition("Running"), condition("Finished", "False")];
  return {
    state: "Running",
    reason: "Running",
    message: "It runs.",
    priority: 0,
    vram: "4Gi",
    vramUsedMiB: 3072,
    mlPhase: "GpuCompute",
    ...placed,
    conditions,
  };
}

/** Returns a function that sends one request to the sandbox's API server. kubectl would take minutes longer. */
function connect() {
  const { clusters, users } = JSON.parse(sandbox.kubectl("config", "view", "--raw", "--minify", "-o", "json"));
  const { server, "certificate-authority": file, "certificate-authority-data": data } = clusters[0].cluster;
  const agent = new Agent({ keepAlive: true, ca: data ? Buffer.from(data, "base64") : readFileSync(file) });
  return (method: "POST" | "PATCH", path: string, body: object) =>
    new Promise<void>((resolve, reject) => {
      const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
      const headers = { Authorization: `Bearer ${users[0].user.token}`, "Content-Type": type };
      const sent = request(`${server}/apis/berth.dev/v1/${path}`, { method, agent, headers }, async (response) => {
        const text = (await response.toArray()).join("");
        if (Number(response.statusCode) < 300) resolve();
        else reject(new Error(`${method} ${path}: ${text}`));
      });
      sent.on("error", reject).end(JSON.stringify(body));
    });
}

type Send = ReturnType<typeof connect>;

const statusPath = (job: number) => `namespaces/${team(job)}/gpuworkloads/job-${job}/status`;

async function inParallel(count: number, write: (i: number) => Promise<void>) {
  const pending = range(count).values();
  const writer = async () => {
    for (const i of pending) await write(i);
  };
  await Promise.all(range(WRITERS).map(writer));
}

async function fill(send: Send) {
  sandbox.kubectl("create", "-f", `${ROOT}/crds/manifests`);
  sandbox.kubectl("wait", "crd", "--all", "--for=condition=Established");
  sandbox.create(...range(TEAMS).map((i) => namespace(team(i))));
  await inParallel(NODES, async (node) => {
    await send("POST", "gpunodes", berth("GpuNode", { name: `node-${node}` }, {}));
    await send("PATCH", `gpunodes/node-${node}/status`, { status: nodeStatus(node) });
  });
  await inParallel(WORKLOADS, async (job) => {
    const container = {
      name: "main",
      image: "example.invalid/idle",
      resources: { requests: { cpu: "100m", memory: "128Mi" } },
    };
    const spec = { vram: "4Gi", template: { spec: { containers: [container] } } };
    await send("POST", `namespaces/${team(job)}/gpuworkloads`, berth("GpuWorkload", { name: `job-${job}` }, spec));
    await send("PATCH", statusPath(job), { status: workloadStatus(job) });
    if (job % 1000 === 999) console.error(`[bench] ${job + 1} workloads exist`);
  });
}

/** Waits until the page has drawn this text in the element. It looks at every frame. */
async function shows(page: Page, selector: string, text: string) {
  const drawn = ([where, wanted]: readonly [string, string]) =>
    document.querySelector(where)?.textContent.includes(wanted);
  await page.waitForFunction(drawn, [selector, text] as const, { timeout: 120_000 });
}

const showsAllGpus = (page: Page) => shows(page, '[aria-label="GPUs"] strong', (NODES * GPUS).toLocaleString("en"));
const showsAllWorkloads = (page: Page) =>
  shows(page, '[aria-label="Running workloads"] strong', WORKLOADS.toLocaleString("en"));

async function millis(action: () => Promise<unknown>) {
  const start = performance.now();
  await action();
  return Math.round(performance.now() - start);
}

async function repeated(times: number, measure: (i: number) => Promise<number>) {
  const results: number[] = [];
  for (const i of range(times)) results.push(await measure(i));
  results.sort((a, b) => a - b);
  return { medianMs: results[Math.floor(times / 2)], maxMs: results.at(-1) };
}

/** Changes other workloads' use at a steady rate, until the returned function is called. That gives the rate reached. */
function churn(send: Send) {
  const start = performance.now();
  let stopped = false;
  const done = (async () => {
    let sent = 0;
    for (; !stopped; sent++) {
      await send("PATCH", statusPath(1 + (sent % (WORKLOADS - 1))), { status: { vramUsedMiB: 1024 + (sent % 2048) } });
      await sleep(Math.max(0, start + (sent * 1000) / CHURN_PER_SECOND - performance.now()));
    }
    return Math.round((sent * 1000) / (performance.now() - start));
  })();
  return () => {
    stopped = true;
    return done;
  };
}

async function timeChanges(page: Page, url: string, send: Send) {
  const changed = (path: string, status: object, selector: string, text: string) =>
    millis(() => send("PATCH", path, { status }).then(() => shows(page, selector, text)));
  const nodeChange = await repeated(CHANGES, (i) => {
    const gpus = nodeStatus(0).gpus.map((gpu) => ({ ...gpu, energy: { powerW: 100 + i } }));
    return changed("gpunodes/node-0/status", { gpus }, '[aria-label="node-0"]', `${100 + i} W`);
  });
  await page.goto(`${url}#/workloads?name=job-0`);
  const workloadChange = await repeated(CHANGES, (i) =>
    changed(statusPath(0), { reason: `Change${i}Seen` }, "tbody", `Change${i}Seen`),
  );
  return { nodeChange, workloadChange };
}

const browser = await chromium.launch(launchOptions);
let dashboard: Dashboard | undefined;
process.on("exit", () => {
  void dashboard?.stop();
  sandbox.run("down");
});
sandbox.run("up", "--no-berth");
for (const part of ["scheduler", "controller-manager"]) sandbox.run("kill", part);
const send = connect();
await fill(send);

let page = await browser.newPage();
async function timeStart() {
  const started = performance.now();
  const sinceStart = () => Math.round(performance.now() - started);
  dashboard = await sandbox.dashboard();
  const urlMs = sinceStart();
  await page.goto(dashboard.url);
  await showsAllGpus(page);
  const allGpusMs = sinceStart();
  await showsAllWorkloads(page);
  return { ...dashboard, times: { urlMs, allGpusMs, allWorkloadsMs: sinceStart() } };
}

// The first run of an install leaves a class archive for later ones.
rmSync(sandbox.classArchives, { recursive: true, force: true });
const first = await timeStart();
await page.goto("about:blank");
await first.stop();
const { url, times } = await timeStart();
const fromCommand = { firstRun: first.times, laterRun: times };

const stopChurn = churn(send);
const openAndFilter = await repeated(LOADS, async () => {
  await page.close();
  page = await browser.newPage();
  return millis(async () => {
    await page.goto(url);
    await showsAllGpus(page);
    await showsAllWorkloads(page);
    await page.getByRole("searchbox").fill(`node-${NODES - 1}`);
    await shows(page, ".node h2", `node-${NODES - 1}`);
  });
});
await page.getByRole("searchbox").fill("");
const changes = await timeChanges(page, url, send);
const churnPerSecond = await stopChurn();
console.log(
  JSON.stringify(
    { nodes: NODES, workloads: WORKLOADS, fromCommand, openAndFilter, ...changes, churnPerSecond },
    null,
    2,
  ),
);
await browser.close();
process.exit();
