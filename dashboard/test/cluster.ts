// The sandbox that the browser tests share. node-0 has a T4, and node-1 an A100.
import { berth, namespace, Sandbox } from "./programs.ts";

export const sandbox = new Sandbox("sandbox");

export const MARKUP = "<b id=injected>bold</b>";

export const RECORDED_DAY = new Date(Date.now() - 2 * 86_400_000).toISOString().slice(0, 10);

export function workload(id: string, vram: string, uses: string, spec: object = {}) {
  const [namespace, name] = id.split("/");
  const command = ["berth-sim", "--vram", uses, "--step-ms", "500", "--state", "/ckpt/step"];
  const container = {
    name: "main",
    image: "example.invalid/job",
    command,
    volumeMounts: [{ name: "ckpt", mountPath: "/ckpt" }],
  };
  const template = { spec: { containers: [container], volumes: [{ name: "ckpt", emptyDir: {} }] } };
  return berth("GpuWorkload", { namespace, name }, { vram, checkpoint: { signal: "SIGUSR1" }, template, ...spec });
}

/** A row of a usage record: one GPU at 2 USD an hour, granted 10Gi and using 2Gi. */
function usageRow(team: string, name: string, hours: number) {
  const seconds = hours * 3600;
  return `${team},,Tesla T4,${name},${seconds * 1000},0,${seconds * 10_240},${seconds * 2048},0,0,2 0 USD,10240,2048,2560\n`;
}

export default function start() {
  sandbox.run("down");
  sandbox.run("up", "--nodes=2", "--model=t4,a100");
  try {
    sandbox.create(
      ...["vision", "speech", "empty"].map(namespace),
      berth("GpuQueue", { name: "research" }, {}),
      berth("GpuQueue", { name: "images" }, { parent: "research", namespaces: ["vision"], guarantee: 1 }),
      berth("GpuQueue", { name: "audio" }, { parent: "research", namespaces: ["speech"], guarantee: 0.5 }),
      berth(
        "ClusterGpuUsage",
        { name: RECORDED_DAY, labels: { "berth.dev/last-day": RECORDED_DAY.replaceAll("-", "") } },
        { rows: usageRow("vision", "GpuWorkload/render", 12) + usageRow("speech", `Pod/${MARKUP}`, 3) },
      ),
    );
    sandbox.kubectl("create", "rolebinding", "viewer", "-n", "vision", "--clusterrole=view", "--user=viewer");
    for (const team of ["vision", "speech"])
      sandbox.kubectl("wait", "--for=create", "serviceaccount/default", "-n", team);
    sandbox.create(
      workload("vision/render", "10Gi", "4Gi", { gpuModels: "T4", priority: 5 }),
      workload("speech/transcribe", "8Gi", "6Gi", { gpuModels: "A100" }),
    );
    sandbox.kubectl("wait", "gpuworkloads", "--all", "-A", "--for=jsonpath={.status.state}=Running", "--timeout=90s");
    sandbox.create(
      workload("vision/a-later", "10Gi", "1Gi", { gpuModels: "T4", priority: 1 }),
      workload("vision/b-sooner", "10Gi", "1Gi", { gpuModels: "T4", priority: 2 }),
    );
  } catch (error) {
    sandbox.run("down");
    throw error;
  }
  return () => sandbox.run("down");
}
