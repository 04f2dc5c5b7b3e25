import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const sandbox = new Sandbox('slipway: 1\nname: live\nkubernetes: "1.34"\nexisting: {context: prod}\n');
const kubectl = async (command, input = "") => succeeded(await sandbox.tool(`kubectl ${command}`, { input }));

/** As a user runs it: no `--sandbox`, only a kubeconfig. */
async function check(args, env = {}) {
  const result = await sandbox.slipway(`check --format json ${args}`, {
    env: { ...(await sandbox.variables()), ...env },
  });
  const { findings } = JSON.parse(result.stdout || result.stderr);
  return {
    ...result,
    findings,
    said: findings.map(({ severity, rule, resource }) => `${severity} ${rule} ${resource}`),
  };
}

/** Helm's own record of a release: base64 of gzip of JSON. No real Helm can install this one on today's servers. */
function release(version, status, apiVersion) {
  const manifest = `---\n# Source: c/templates/a.yaml\napiVersion: ${apiVersion}\nkind: FlowSchema\nmetadata: {name: flow}\n`;
  const metadata = {
    name: `sh.helm.release.v1.old.v${version}`,
    labels: { owner: "helm", name: "old", status, version: `${version}` },
  };
  const stringData = { release: gzipSync(JSON.stringify({ manifest })).toString("base64") };
  return JSON.stringify({ apiVersion: "v1", kind: "Secret", type: "helm.sh/release.v1", metadata, stringData });
}

beforeAll(() => sandbox.start());
afterAll(() => sandbox.stop());

test("a cluster with nothing wrong is clean, by context and by spec", async () => {
  sandbox.write("chart/Chart.yaml", "apiVersion: v2\nname: fine\nversion: 1.0.0\n");
  sandbox.write("chart/templates/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fine}\n");
  succeeded(await sandbox.tool("helm install fine ./chart"));
  expect(await check("--live --context prod -f none.yaml")).toMatchObject({ exitCode: 0, findings: [] });
  expect(await check("--live")).toMatchObject({ exitCode: 0, findings: [] });
});

test("what migrate writes passes the real API server's strict validation", async () => {
  const old = ["migrate/old.yaml", "manifests/old-ingress.yaml"].map((file) =>
    readFileSync(`test/cases/${file}`, "utf8"),
  );
  const { stdout } = succeeded(
    await sandbox.slipway("migrate -", { input: old.join("---\n").replace("namespace: live", "") }),
  );
  const applied = await kubectl("apply --dry-run=server --validate=strict -f -", stdout);
  expect(applied.stdout.split("\n")).toHaveLength(11);
});

test("a blocking PodDisruptionBudget and a stored release answer whether the cluster can be upgraded", async () => {
  await kubectl("apply -f -", readFileSync("test/cases/manifests/stuck-workload.yaml", "utf8"));
  await kubectl("apply -f -", release(1, "superseded", "flowcontrol.apiserver.k8s.io/v1beta1"));
  await kubectl("apply -f -", release(2, "deployed", "flowcontrol.apiserver.k8s.io/v1beta3"));
  const { exitCode, said } = await check("--live --context prod --kubernetes 1.35");
  expect(exitCode).toBe(1);
  expect(said.sort()).toEqual([
    "error api-removed HelmRelease/default/old",
    "error hpa-no-requests Deployment/default/cart",
    "error pdb-blocks-drain PodDisruptionBudget/default/cart",
    "warning hpa-replicas-set Deployment/default/cart",
  ]);
  expect((await check("--live --context prod --kubernetes 1.31")).said.join()).not.toContain("api-removed");
});

test("with paths, the cluster is checked as it would be after applying them, and is not changed", async () => {
  const budget = (name) => ({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name },
    spec: { maxUnavailable: 1, selector: { matchLabels: { app: "cart" } } },
  });
  sandbox.write("fixed.yaml", stringify(budget("cart")));
  sandbox.write("second.yaml", stringify(budget("second")));
  expect((await check("--live --context prod fixed.yaml")).said.join()).not.toContain("pdb-blocks-drain");
  const { findings } = await check("--live --context prod fixed.yaml second.yaml");
  expect(findings).toContainEqual(expect.objectContaining({ rule: "pdb-blocks-drain", file: "second.yaml" }));
  expect((await kubectl("get pdb -o jsonpath={.items[*].spec.minAvailable}")).stdout).toBe("2");
});

test("kubectl's own lists give the same findings as the files", async () => {
  for (const format of ["yaml", "json"]) {
    sandbox.write("dump", (await kubectl(`get deploy,rs,hpa,pdb -o ${format}`)).stdout);
    expect((await check("dump")).findings.map(({ rule }) => rule).sort()).toEqual([
      "hpa-no-requests",
      "hpa-replicas-set",
      "pdb-blocks-drain",
    ]);
  }
});

test("what the user may not read is reported as not checked", async () => {
  await kubectl("create serviceaccount viewer");
  await kubectl("create rolebinding viewer --clusterrole=view --serviceaccount=default:viewer");
  const config = parse((await kubectl("config view --raw --minify")).stdout);
  config.users[0].user = { token: (await kubectl("create token viewer")).stdout };
  config.contexts[0].context.namespace = "default";
  sandbox.write("viewer.kubeconfig", stringify(config));
  const { findings } = await check("--context prod", { KUBECONFIG: sandbox.path("viewer.kubeconfig") });
  expect(findings.map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/Helm's stored releases \(Secrets\) were not checked/),
  );
  expect(findings.map(({ rule }) => rule)).toContain("pdb-blocks-drain");
  expect(findings.map(({ rule }) => rule)).not.toContain("api-removed");
});
