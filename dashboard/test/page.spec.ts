import { readFileSync } from "node:fs";
import { test as base, expect, type Page } from "@playwright/test";
import { MARKUP, RECORDED_DAY, sandbox, workload } from "./cluster.ts";
import type { Dashboard } from "./programs.ts";

const test = base.extend<{ start: (...args: string[]) => Promise<Dashboard> }, { url: string }>({
  url: [
    async ({ browser: _ }, use) => {
      const dashboard = await sandbox.dashboard();
      await use(dashboard.url);
      await dashboard.stop();
    },
    { scope: "worker" },
  ],
  start: async ({ browser: _ }, use) => {
    const started: Dashboard[] = [];
    await use(async (...args) => {
      const dashboard = await sandbox.dashboard(...args);
      started.push(dashboard);
      return dashboard;
    });
    for (const dashboard of started) await dashboard.stop();
  },
  // Every test also fails on a script's error, a breach of the content policy, or a request to anywhere else.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || faults.push(request.url()),
    );
    await use(page);
    expect(faults).toEqual([]);
  },
});

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const heading = (page: Page, name: string | RegExp) => page.getByRole("heading", { name });
const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const suspended = (id: string) => {
  const [namespace = "", name = ""] = id.split("/");
  return sandbox.kubectl("get", "gpuworkload", name, "-n", namespace, "-o", "jsonpath={.spec.suspend}");
};

test("a GPU shows its grants, their use, its phase and its power, and follows changes", async ({ page, url }) => {
  await page.goto(url);
  const node = region(page, "node-0");
  await expect(node.getByRole("link", { name: "vision/render uses 4Gi of 10Gi" })).toBeVisible();
  await expect(node).toContainText(/Computing\d+ W/);
  sandbox.create(workload("speech/chat", "2Gi", "1Gi", { gpuModels: "T4" }));
  await expect(node.getByRole("link", { name: "speech/chat uses 1Gi of 2Gi" })).toBeVisible();
  sandbox.kubectl("delete", "gpuworkload", "chat", "-n", "speech");
  await expect(node.getByRole("link")).toHaveCount(1);
});

test("the filters narrow the GPUs, and outlast a reload", async ({ page, url }) => {
  const nodes = page.getByRole("heading", { name: /^node-/ });
  await page.goto(url);
  await expect(nodes).toHaveText(["node-0", "node-1"]);
  await page.getByLabel("Model").selectOption("Tesla T4");
  await expect(nodes).toHaveText(["node-0"]);
  await page.getByLabel("Team").selectOption("audio (queue)");
  await page.reload();
  await expect(heading(page, "No GPU matches")).toBeVisible();
  await page.getByLabel("Model").selectOption("All models");
  await expect(nodes).toHaveText(["node-1"]);
  await page.goto(`${url}#/cluster?node=node-0`);
  await expect(nodes).toHaveText(["node-0"]);
});

test("the queues form a tree, and their waiters stand in order with reasons", async ({ page, url }) => {
  await page.goto(`${url}#/queues`);
  const shares = region(page, "Shares");
  await expect(shares.getByRole("link")).toHaveText(["research", "audio", "images"]);
  // 10Gi is 0.68 of a T4.
  await expect(shares.getByRole("row", { name: "images" }).getByRole("cell")).toHaveText([
    "",
    "0.68",
    "1",
    /^\d/,
    "–",
    "2",
  ]);
  const waiting = region(page, "Waiting");
  await expect(waiting.getByRole("link")).toHaveText(["b-sooner", "a-later"]);
  await expect(waiting.getByRole("row", { name: "b-sooner" })).toContainText("InsufficientVram");
  await waiting.getByRole("link", { name: "b-sooner" }).click();
  await expect(region(page, "Why it waits")).toContainText("InsufficientVram");
  await page.goBack();
  await shares.getByRole("link", { name: "audio" }).click();
  await expect(heading(page, "Nothing waits in audio")).toBeVisible();
});

test("the buttons checkpoint, suspend and resume a workload, and its timeline shows that", async ({ page, url }) => {
  await page.goto(`${url}#/workloads/speech/transcribe`);
  await expect(region(page, "VRAM").getByRole("img", { name: "It uses 6Gi" })).toBeVisible();
  await expect(region(page, "VRAM")).toContainText("Grant 8Gi");
  const pod = sandbox.kubectl("get", "gpuworkload", "transcribe", "-n", "speech", "-o", "jsonpath={.status.podName}");
  await press(page, "Checkpoint");
  await expect(page.getByRole("status", { name: "Outcome" })).toHaveAttribute("data-tone", "good");
  expect(sandbox.run("logs", pod, "-n", "speech")).toMatch(/^checkpoint \d+$/m);
  await expect(region(page, "Events")).toContainText("CheckpointAcknowledged");
  await press(page, "Suspend");
  await expect(heading(page, "transcribe Suspended")).toBeVisible();
  expect(suspended("speech/transcribe")).toBe("true");
  await expect(page.getByRole("button", { name: "Checkpoint" })).toBeDisabled();
  await press(page, "Resume");
  await expect(heading(page, "transcribe Running")).toBeVisible();
  await page.reload();
  await expect(region(page, "Timeline").getByRole("list")).toHaveText(/Running.*Checkpointing.*Suspended.*Running$/);
});

test("a frozen workload leaves its GPU's bar, and its timeline shows the freeze", async ({ page, url }) => {
  sandbox.create(workload("speech/notebook", "4Gi", "3Gi", { gpuModels: "A100", onPreempt: "Freeze" }));
  await page.goto(url);
  const node = region(page, "node-1");
  await node.getByRole("link", { name: "speech/notebook uses 3Gi of 4Gi" }).click();
  await press(page, "Suspend");
  await expect(heading(page, "notebook Frozen")).toBeVisible();
  await page.goBack();
  await expect(node).toContainText("Frozen: speech/notebook");
  await node.getByRole("link", { name: "speech/notebook" }).click();
  await press(page, "Resume");
  await expect(region(page, "Timeline").getByRole("list")).toHaveText(/Running.*Frozen.*Running$/);
  sandbox.kubectl("delete", "gpuworkload", "notebook", "-n", "speech");
});

test("the usage agrees with its record, and downloads as the command prints it", async ({ page, url }) => {
  await page.goto(`${url}#/usage`);
  await page.getByLabel("From").fill(RECORDED_DAY);
  await page.getByLabel("To", { exact: true }).fill(RECORDED_DAY);
  await expect(region(page, "Cost")).toContainText("30 USD");
  await expect(region(page, "Report").getByRole("rowheader")).toHaveText(["vision", "speech", "Total"]);
  await expect(region(page, "GPU-hours each day").getByRole("img")).toBeVisible();
  const waste = region(page, "Waste").getByRole("row").nth(1);
  await expect(waste.getByRole("cell")).toHaveText(["", "10Gi", "2Gi", /^2(560Mi|.5Gi)$/, "90", "9", "18 USD"]);
  const download = page.waitForEvent("download");
  await press(page, "Download CSV");
  const printed = sandbox.kubectl("berth", "usage", "--from", RECORDED_DAY, "--to", RECORDED_DAY, "-o", "csv");
  expect(readFileSync(await (await download).path(), "utf8")).toBe(printed);
  await page.goto(`${url}#/usage?from=01/02/2027`);
  await expect(page.getByText("is ambiguous")).toBeVisible();
  await page.goto(`${url}#/usage?to=2020-01`);
  await expect(heading(page, "No usage is recorded")).toBeVisible();
});

test("text from the cluster stays text", async ({ page, url }) => {
  const uid = sandbox.kubectl("get", "gpuworkload", "render", "-n", "vision", "-o", "jsonpath={.metadata.uid}");
  const metadata = { namespace: "vision", generateName: "markup-" };
  sandbox.create({
    apiVersion: "v1",
    kind: "Event",
    metadata,
    involvedObject: { namespace: "vision", uid },
    reason: "Novel",
    message: MARKUP,
  });
  for (const view of ["workloads/vision/render", `usage?by=workload&from=${RECORDED_DAY}`]) {
    await page.goto(`${url}#/${view}`);
    await expect(region(page, view.startsWith("usage") ? "Report" : "Events")).toContainText(MARKUP);
    await expect(page.locator("#injected")).toHaveCount(0);
  }
});

test("the keyboard alone finds a workload and reaches its buttons", async ({ page, url }) => {
  const tabTo = async (role: "link" | "button", name: string) => {
    const target = page.getByRole(role, { name, exact: true });
    await target.waitFor();
    for (
      let presses = 0;
      presses < 12 && !(await target.evaluate((each) => each === document.activeElement));
      presses++
    ) {
      await page.keyboard.press("Tab");
    }
    await expect(target).toBeFocused();
  };
  await page.goto(url);
  await tabTo("link", "Workloads");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("main")).toBeFocused();
  await page.keyboard.type("/rend");
  await expect(page.getByRole("rowheader")).toHaveCount(1);
  await tabTo("link", "render");
  await page.keyboard.press("Enter");
  await tabTo("button", "Suspend");
});

test("the theme follows the system until one is chosen", async ({ page, url }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(url);
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(13, 16, 23)");
  await press(page, "Use the light theme");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 247, 250)");
});

test("no view is wider than a narrow window", async ({ page, url }) => {
  await page.setViewportSize({ width: 360, height: 700 });
  const views = {
    cluster: "node-0",
    queues: "Waiting",
    "workloads/vision/render": "Events",
    [`usage?from=${RECORDED_DAY}`]: "Waste",
  };
  for (const [view, part] of Object.entries(views)) {
    await page.goto(`${url}#/${view}`);
    await region(page, part).waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBe(360);
  }
});

test("a viewer of one namespace sees only that, and can change nothing", async ({ page, start }) => {
  const { url } = await start("--as=viewer", "-n", "vision");
  await page.goto(url);
  await expect(heading(page, "You may not see the cluster's GPUs")).toBeVisible();
  await page.goto(`${url}#/workloads`);
  await expect(page.getByRole("rowheader")).toHaveText([/vision$/, /vision$/, /vision$/]);
  await page.getByRole("link", { name: "render" }).click();
  await press(page, "Suspend");
  await expect(page.getByRole("status", { name: "Outcome" })).toContainText("viewer may not patch gpuworkloads");
  expect(suspended("vision/render")).toBe("false");
  await page.goto(`${url}#/usage?from=${RECORDED_DAY}`);
  await expect(page.getByText("Only the namespace vision")).toBeVisible();
  await expect(page.getByRole("main")).not.toContainText("speech");
});

test("an empty namespace says so, and so does a dashboard that has ended", async ({ page, start }) => {
  const dashboard = await start("-n", "empty");
  await page.goto(`${dashboard.url}#/workloads`);
  await expect(heading(page, "No workloads yet")).toBeVisible();
  await dashboard.stop();
  await expect(page.getByRole("alert")).toContainText("does not answer");
});

test("the page connects again after an HTTP error, and only a 403 means that the link is not valid", async ({
  page,
  url,
}) => {
  const connection = page.getByRole("status", { name: "Connection" });
  let status = 429;
  await page.route(/api\/stream|icon\.svg/, (route) => (status === 200 ? route.continue() : route.fulfill({ status })));
  await page.goto(url);
  await expect(page.getByRole("alert")).toContainText("too many tabs");
  status = 502;
  await expect(page.getByRole("alert")).toContainText("does not answer");
  status = 200;
  await expect(connection).toHaveText("Live");
  status = 403;
  await page.reload();
  await expect(page.getByRole("alert")).toContainText("no longer valid");
});

test("a fault shows on its GPU", async ({ page, url }) => {
  await page.goto(url);
  sandbox.run("fault", "--node=node-1", "--gpu=0", "xid", "48");
  await expect(region(page, "node-1")).toContainText("Fault after XID 48");
  await page.getByRole("link", { name: "1 unavailable" }).click();
  await expect(page.getByRole("heading", { name: /^node-/ })).toHaveText(["node-1"]);
});

test("an outage of the API server keeps the figures, says so, and passes", async ({ page, url }) => {
  const connection = page.getByRole("status", { name: "Connection" });
  await page.goto(`${url}#/queues`);
  await expect(connection).toHaveText("Live");
  sandbox.run("kill", "apiserver");
  await expect(connection).toHaveText("Disconnected");
  await expect(page.getByRole("alert")).toContainText("cannot reach the cluster");
  await expect(page.getByRole("link", { name: "audio" })).toBeVisible();
  sandbox.run("start", "apiserver");
  await expect(connection).toHaveText("Live");
  sandbox.kubectl("delete", "gpuqueue", "audio");
  await expect(page.getByRole("link", { name: "audio" })).toHaveCount(0);
});
