import { chmodSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { example, Folder } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());

/** On a machine whose only tool is a Helm that is too old. */
async function doctor() {
  folder.write("bin/helm", "#!/bin/sh\necho 'Version:\"v3.2.0\"'\n");
  chmodSync(folder.path("bin/helm"), 0o755);
  const env = { PATH: folder.path("bin"), SLIPWAY_HOME: folder.path("home"), MAMBA_EXE: "", CONDA_EXE: "" };
  const { exitCode, stdout } = await folder.slipway("doctor --json", { env });
  return { exitCode, ...Object.fromEntries(JSON.parse(stdout).diagnoses.map((one) => [one.subject, one])) };
}

test("with no spec, it names each missing or outdated tool with its fix", async () => {
  expect(await doctor()).toMatchObject({
    exitCode: 1,
    node: { verdict: "ok" },
    installer: { verdict: "warning", fix: "Install micromamba." },
    tofu: { verdict: "error", detail: "not on PATH", fix: expect.stringContaining("Install tofu") },
    helm: { verdict: "error", detail: expect.stringContaining("3.2.0, older than") },
    spec: { verdict: "warning", fix: expect.stringContaining("slipway init") },
  });
});

test("it tells a broken spec from missing credentials", async () => {
  folder.write("slipway.yaml", "slipway: 1\nnmae: shop\n");
  expect((await doctor()).spec).toMatchObject({ verdict: "error", fix: expect.stringContaining("slipway check") });
  folder.write("slipway.yaml", example("1-alb-shop.yaml"));
  expect(await doctor()).toMatchObject({
    spec: { verdict: "ok" },
    access: { verdict: "error", detail: expect.stringMatching(/credentials.*set AWS_PROFILE/) },
  });
});
