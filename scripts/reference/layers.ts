/** The folders of `src/`, from the bottom up. Each may import only those before it. */
const LAYERS = [
  "diagnostics",
  "collections",
  "documents",
  "kubernetes",
  "catalog",
  "manifests",
  "spec",
  "model",
  "routing",
  "render",
  "checks",
  "drivers",
  "operations",
  "sandbox",
  "rehearsal",
  "cli",
];
/** The layers below this one are pure. */
const FIRST_WITH_IO = "drivers";
const IO_MODULES = [
  "node:fs",
  "node:fs/promises",
  "node:child_process",
  "node:http",
  "node:https",
  "node:os",
  "execa",
  "@aws-sdk/*",
];
/** The sandbox stands in for the cloud, so it may not know what slipway is going to ask of it. */
const HIDDEN_FROM_SANDBOX = ["model", "render", "checks", "operations"];
/** The upgrade runner works for any cloud and any tool, so it may not know a spec or a target. */
const HIDDEN_FROM_UPGRADE = ["spec", "model", "render", "targets"];

/** The part of Biome's configuration that enforces the layers. */
export function layerRules(): string {
  const overrides = [
    ...LAYERS.slice(0, -1).map((layer) => override(layer, layer, layer === "sandbox" ? HIDDEN_FROM_SANDBOX : [])),
    // A later override replaces the rule's options, so this one repeats those of its layer.
    override("operations/upgrade", "operations", HIDDEN_FROM_UPGRADE),
  ];
  return `// Written by \`npm run generate\` from scripts/reference/layers.ts.\n{"overrides": [\n${overrides.join(",\n")}\n]}\n`;
}

function override(folder: string, layer: string, hidden: readonly string[]): string {
  const index = LAYERS.indexOf(layer);
  const forbidden = [...LAYERS.slice(index + 1), ...hidden];
  const patterns = [
    { group: forbidden.map((name) => `**/../${name}/**`), message: `src/${folder} may not import this layer.` },
    ...(index < LAYERS.indexOf(FIRST_WITH_IO) ? [{ group: IO_MODULES, message: "I/O belongs in src/drivers." }] : []),
  ];
  const rules = {
    style: { noRestrictedImports: { level: "error", options: { patterns } } },
    suspicious: { noConsole: "error" },
  };
  return JSON.stringify({ includes: [`src/${folder}/**`], linter: { rules } });
}
