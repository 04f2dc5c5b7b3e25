import { once } from "node:events";
import { createServer } from "node:net";
import { afterAll, describe, expect, it } from "vitest";
import { AksSandbox, ENV_FILE, withAksExample } from "../support/aks.ts";
import { Folder, succeeded } from "../support/folder.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const sandbox = new AksSandbox();
afterAll(() => sandbox.stop());

/** The shell blocks of the README that `render` writes: five to bring the cluster up, and one to remove it. */
const readmeSteps = () =>
  [...sandbox.read("out/crossplane/README.md").matchAll(/```sh\n([^`]*)```/g)].map(([, code]) => code);

async function follow(code) {
  const env = { CREDENTIALS_FILE: sandbox.path("4-aks.creds.json"), KUBECONFIG: sandbox.path("management.yaml") };
  succeeded(await sandbox.tool(["bash", "-euc", code], { cwd: sandbox.path("out/crossplane"), env }));
}

it("says in one line that the management cluster cannot be reached", async () => {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  server.close();
  const folder = withAksExample(new Folder());
  const kubeconfig = {
    clusters: [{ name: "gone", cluster: { server: `https://127.0.0.1:${port}` } }],
    users: [{ name: "me", user: { token: "unused" } }],
    contexts: [{ name: "minikube", context: { cluster: "gone", user: "me" } }],
  };
  folder.write("kubeconfig", JSON.stringify(kubeconfig));
  const failed = await folder.slipway(`plan ${ENV_FILE}`, { env: { KUBECONFIG: folder.path("kubeconfig") } });
  folder.remove();
  expect(failed.exitCode).toBe(1);
  expect(failed.stderr.split("\n")).toEqual([
    expect.stringMatching(/management cluster.*"minikube".*cannot be reached/),
  ]);
});

describe("without slipway", () => {
  it("the rendered README creates the cluster, and deletes it", async () => {
    await sandbox.start();
    const management = await sandbox.tool("kubectl --context minikube config view --minify --flatten");
    sandbox.write("management.yaml", succeeded(management).stdout);
    succeeded(await sandbox.attempt("render --out out"));
    const mirror = (await sandbox.variables()).SLIPWAY_CHART_MIRROR;
    const steps = readmeSteps().map((code) => code.replace(/--repo \S+/, `--repo ${mirror}`));
    for (const step of steps.slice(0, -1)) await follow(step);
    expect(sandbox.read("out/crossplane/kubeconfig")).toContain("server: https://127.0.0.1:");
    const nodes = await sandbox.toolJson("kubectl --kubeconfig out/crossplane/kubeconfig get nodes -o json");
    expect(nodes.items).toHaveLength(1);
    await follow(steps.at(-1));
    expect(await sandbox.azure()).toEqual([]);
  });
});

describe("on the Crossplane that was installed by hand", () => {
  it("installs none of it again, and draws its pool and subnet", async () => {
    sandbox.set({ protect: true });
    const { changes } = await sandbox.json("plan --html plan.html");
    expect(changes.filter(({ stage }) => stage === "management").map(({ address }) => address.split("/")[0])).toEqual([
      "Secret",
      "ProviderConfig",
    ]);
    expect(sandbox.read("plan.html")).toMatch(/class="node pool create"[\s\S]*class="node subnet create"/);
    await sandbox.run("up --yes");
    expect((await sandbox.hello()).status).toBe(200);
  });

  it("refuses another project of the same name, but not a copy of this one", async () => {
    const other = withAksExample(new Folder());
    const run = async (command) => other.slipway(`${command} ${ENV_FILE}`, { env: await sandbox.variables() });
    succeeded(await run("plan"));
    other.set({ "apps.hello.image": "ghcr.io/other/blog:1" });
    for (const command of ["plan", "up --yes", "down --yes"])
      expect((await run(command)).stderr).toMatch(/not-ours[\s\S]*slipway-demo-aks\.aks/);
    other.remove();
  });

  it("refuses down until protect has been turned off by an up", async () => {
    sandbox.set({ protect: false });
    const refused = await sandbox.attempt("down --yes");
    expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining("protect")]);
    await sandbox.run("up --yes");
  });

  it("refuses down while a volume holds data", async () => {
    const volume = {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: "data", annotations: { "pv.kubernetes.io/provisioned-by": "disk.csi.azure.com" } },
      spec: {
        capacity: { storage: "1Gi" },
        accessModes: ["ReadWriteOnce"],
        claimRef: { namespace: "default", name: "database" },
        csi: { driver: "disk.csi.azure.com", volumeHandle: "data" },
      },
    };
    succeeded(await sandbox.tool("kubectl --context demo-aks apply -f -", { input: JSON.stringify(volume) }));
    const refused = await sandbox.attempt("down --yes");
    expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining("default/database")]);
    expect((await sandbox.hello()).status).toBe(200);
  });

  it("never uninstalls that Crossplane", async () => {
    const { stdout } = await sandbox.run("down --yes --delete-volumes --uninstall-crossplane");
    expect(stdout).toContain("Crossplane");
    expect(await sandbox.azure()).toEqual([]);
    expect((await sandbox.management("get deployments -n crossplane-system -l app=crossplane")).items).toHaveLength(1);
  });
});
