// Bundles the page into the folder that the CLI's jar takes its resources from.
import { globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../cli/target/dashboard/dev/berth/cli/dashboard/page";

rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: [
    "src/main.tsx",
    { in: "src/style/main.css", out: "main" },
    "src/index.html",
    "src/icon.svg",
    { in: "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2", out: "inter" },
  ],
  entryNames: "[name]",
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "copy" },
  external: ["inter.woff2"],
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  legalComments: "none",
  metafile: true,
  outdir,
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? []),
);
const licenses = [...bundled].sort().map((name) => {
  const [file] = globSync(`node_modules/${name}/LICENSE*`);
  if (!file) throw new Error(`${name} has no licence file`);
  return `${name}\n\n${readFileSync(file, "utf8")}`;
});
writeFileSync(`${outdir}/licenses.txt`, licenses.join("\n\n"));
