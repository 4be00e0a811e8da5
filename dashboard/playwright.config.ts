import { defineConfig } from "@playwright/test";
import { launchOptions } from "./test/programs.ts";

export default defineConfig({
  testDir: "test",
  outputDir: "target/results",
  globalSetup: "./test/cluster.ts",
  workers: 1,
  forbidOnly: true,
  maxFailures: 3,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 30_000 },
  use: { launchOptions, screenshot: "only-on-failure" },
});
