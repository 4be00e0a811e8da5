// Starts the installed programs, as a user would.
import { execFileSync, spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

export const ROOT = resolve(import.meta.dirname, "../..");

export const launchOptions = {
  executablePath: process.env.BERTH_BROWSER || `${ROOT}/.tools/browser/chromium`,
  args: ["--disable-gpu", "--disable-quic"],
};

export interface Dashboard {
  url: string;
  /** Resolves when the command has ended. */
  stop(): Promise<unknown>;
}

export class Sandbox {
  readonly dir: string;
  readonly classArchives: string;
  private readonly env: NodeJS.ProcessEnv;

  constructor(name: string) {
    this.dir = `${ROOT}/dashboard/target/${name}`;
    this.classArchives = `${this.dir}-classes`;
    this.env = {
      ...process.env,
      PATH: `${ROOT}/dist/berth/bin:${ROOT}/.tools/bin:${process.env.PATH}`,
      KUBECONFIG: `${this.dir}/kubeconfig`,
      KUBECACHEDIR: `${this.dir}/cache`,
    };
  }

  run(command: string, ...args: string[]) {
    return execFileSync("berth-sandbox", [command, `--dir=${this.dir}`, ...args], { env: this.env, encoding: "utf8" });
  }

  kubectl(...args: string[]) {
    return execFileSync("kubectl", args, { env: this.env, encoding: "utf8" });
  }

  create(...items: object[]) {
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    execFileSync("kubectl", ["create", "--validate=false", "-f", "-"], { env: this.env, input });
  }

  async dashboard(...args: string[]): Promise<Dashboard> {
    const env = { ...this.env, XDG_CACHE_HOME: this.classArchives };
    const child = spawn("kubectl-berth", ["dashboard", "--no-open", ...args], { env });
    const ended = new Promise((done) => child.on("exit", done));
    const stop = () => {
      child.kill();
      return ended;
    };
    let errors = "";
    child.stderr.on("data", (text) => {
      errors += text;
    });
    for await (const url of createInterface(child.stdout)) return { url, stop };
    throw new Error(`The dashboard printed no URL: ${errors}`);
  }
}

export const berth = (kind: string, metadata: object, spec: object) => ({
  apiVersion: "berth.dev/v1",
  kind,
  metadata,
  spec,
});

export const namespace = (name: string) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
