import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Folder, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";

const specOf = (name, image) => `
slipway: 1
name: ${name}
kubernetes: "1.34"
existing: {context: shared}
apps: {web: {image: "${image}", port: 8080, replicas: 1}}
`;
const box = new Sandbox(specOf("unused", "ghcr.io/acme/web:1"));
let env;

beforeAll(async () => {
  env = await box.variables();
});
afterAll(() => box.stop());

/** A folder of its own on the sandbox's cluster, as a function that runs slipway there. */
function project(name, image) {
  const folder = new Folder(specOf(name, image));
  onTestFinished(() => folder.remove());
  return (command) => folder.slipway(command, { env });
}
const imageIn = async (name) =>
  (await box.tool(`kubectl get deployment web -n ${name} -o jsonpath={..containers[0].image}`)).stdout;

async function expectRefused(slipway) {
  for (const command of ["plan", "up --yes", "up --yes --allow not-ours", "down --yes"]) {
    const { exitCode, stderr } = await slipway(command);
    expect([exitCode, stderr], command).toEqual([1, expect.stringMatching(/slipway\.yaml:3.*not-ours/)]);
  }
}

test("an unrelated spec of the same name is refused until it adopts the platform, and then the first one is", async () => {
  const [first, other] = [project("deploy", "ghcr.io/acme/web:1"), project("deploy", "ghcr.io/other/blog:1")];
  succeeded(await first("up --yes"));
  await expectRefused(other);
  succeeded(await project("deploy", "ghcr.io/acme/web:2")("up --yes"));
  expect(succeeded(await other("plan --adopt")).stderr).toContain("takes it over");
  expect(await imageIn("deploy")).toBe("ghcr.io/acme/web:2");
  succeeded(await other("up --yes --adopt"));
  await expectRefused(first);
  expect(await imageIn("deploy")).toBe("ghcr.io/other/blog:1");
  succeeded(await first("down --yes --adopt"));
  succeeded(await first("up --yes"));
});

test("a platform with no recorded owner is taken by the next up", async () => {
  succeeded(await project("old", "ghcr.io/acme/web:1")("up --yes"));
  succeeded(await box.tool("kubectl annotate configmap slipway-old -n kube-system slipway.dev/owner-"));
  succeeded(await project("old", "ghcr.io/acme/renamed:1")("up --yes"));
  expect((await project("old", "ghcr.io/other/blog:1")("plan")).stderr).toContain("not-ours");
});

test("a rehearsal goes from a spec in one folder to a very different one in another", async () => {
  const folder = new Folder(specOf("moved", "ghcr.io/acme/new:1"));
  onTestFinished(() => folder.remove());
  folder.write("before/slipway.yaml", specOf("moved", "ghcr.io/acme/old:1"));
  const { stdout, all } = await folder.slipway("rehearse --from before/slipway.yaml --json");
  expect(stdout, all).toContain('"workloads"');
  expect(JSON.parse(stdout).error).toBeUndefined();
});
