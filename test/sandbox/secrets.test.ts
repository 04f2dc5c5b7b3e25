import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Authority } from "../../src/sandbox/certificates/authority.ts";
import { serveChart } from "../support/chart-server.ts";
import { succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const PASSWORD = "tr0ub4dor&3/xq";
const IMAGE = "ghcr.io/example/api:1";

const object = (kind, name, fields) => JSON.stringify({ apiVersion: "v1", kind, metadata: { name }, ...fields });
const definition = (plural, kind, labels = {}) =>
  JSON.stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.example.com`, labels },
    spec: {
      group: "example.com",
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    },
  });

describe("secrets and Helm on an existing cluster", () => {
  const box = new Sandbox();
  afterAll(() => box.stop());

  /** Each test has a platform of its own. */
  const platform = (name, fields) =>
    box.write(
      "slipway.yaml",
      JSON.stringify({ slipway: 1, name, kubernetes: "1.34", existing: { context: "vault" }, ...fields }),
    );
  const chart = (name, files) => {
    box.write(`${name}/Chart.yaml`, `{apiVersion: v2, name: ${name}, version: 0.1.0}`);
    for (const [path, text] of Object.entries(files)) box.write(`${name}/${path}`, text);
  };
  const read = (what) => box.toolJson(`kubectl get ${what} -o json`);
  const apply = async (text, flags = "") =>
    succeeded(await box.tool(`kubectl apply --server-side${flags} -f -`, { input: text }));
  const plan = async (env) => JSON.parse((await box.run("plan --json", { env })).stdout).changes;

  test("only the readers of a changed Secret or ConfigMap restart, and the plan says no more than that", async () => {
    const app = (more) => ({ image: IMAGE, replicas: 1, ...more });
    const configuration = (token, level) =>
      box.write(
        "env.yaml",
        `${object("Secret", "token", { stringData: { token } })}\n---\n${object("ConfigMap", "level", { data: { level } })}`,
      );
    const container = { name: "config", envFrom: [{ configMapRef: { name: "level" } }] };
    chart("db", {
      "templates/secret.yaml":
        "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {P: {{ .Values.password | quote }} }}",
    });
    platform("readers", {
      manifests: ["./env.yaml"],
      charts: { db: { chart: "./db", values: { password: "${secret:DB}", size: "${SIZE}" } } },
      apps: {
        own: app({ env: { KEY: "${secret:KEY}" } }),
        from: app({ envFrom: ["token"] }),
        config: app(),
        charted: app({ envFrom: ["db"] }),
      },
      patches: { "Deployment/readers/config": { spec: { template: { spec: { containers: [container] } } } } },
    });
    const env = { KEY: "first-key", DB: "first-db", SIZE: "1" };
    const templates = async () =>
      (await read("deployments -n readers")).items.map(({ metadata, spec }) => [
        metadata.name,
        JSON.stringify(spec.template),
      ]);
    const restarted = async () => {
      const before = Object.fromEntries(await templates());
      await box.run("up --yes", { env });
      return (await templates()).filter(([name, template]) => template !== before[name]).map(([name]) => name);
    };
    configuration("one", "info");
    await box.run("up --yes", { env });

    configuration("two", "info");
    Object.assign(env, { KEY: "second-key", SIZE: "2" });
    const changes = await plan(env);
    expect(changes.filter(({ address }) => address.startsWith("Deployment/")).map(({ details }) => details)).toEqual(
      Array(2).fill(["a Secret or ConfigMap that it reads: changed, so its pods restart"]),
    );
    expect(JSON.stringify(changes)).toContain("Deployment/readers/charted restarts if this changes Secret/readers/db");
    expect(JSON.stringify(changes)).not.toMatch(/[0-9a-f]{8}/);
    expect(await restarted()).toEqual(["from", "own"]);

    configuration("two", "debug");
    env.DB = "second-db";
    expect(await restarted()).toEqual(["charted", "config"]);
    expect(await plan(env)).toEqual([]);
  });

  test("a guessable digest is removed from the pods and their old ReplicaSets, and is not shown", async () => {
    const env = { KEY: "a-key" };
    platform("digest", { apps: { api: { image: IMAGE, replicas: 1, env: { KEY: "${secret:KEY}" } } } });
    await box.run("up --yes", { env });
    const { apiVersion, kind, metadata, spec } = await read("deployment/api -n digest");
    spec.template.metadata.annotations = { "slipway.dev/secrets": "0123456789ab" };
    const head = { name: "api", namespace: "digest", labels: metadata.labels };
    await apply(JSON.stringify({ apiVersion, kind, metadata: head, spec }), " --field-manager=slipway");
    const everything = async () => JSON.stringify(await read("deployments,replicasets -n digest"));
    expect(await everything()).toContain("0123456789ab");
    expect((await box.run("up --yes", { env })).all).not.toContain("0123456789ab");
    expect(await everything()).not.toContain("0123456789ab");
  });

  test("Helm's errors, the log and status show nothing derived from a secret or a values file", async () => {
    const env = { PASSWORD };
    const forms = [
      encodeURIComponent(PASSWORD),
      btoa(PASSWORD).slice(0, 12),
      createHash("sha1").update(PASSWORD).digest("hex"),
      "TR0UB4",
      "ub4dor",
      "zebrafinch",
      "zebrofinch",
    ];
    const functions = ["urlquery", "b64enc", "sha1sum", "upper", "substr 3 9"].map(
      (one) => `(.Values.password | ${one})`,
    );
    box.write("values.yaml", "token: zebrafinch");
    platform("leaks", {
      charts: { leaky: { chart: "./leaky", valuesFiles: ["values.yaml"], values: { password: "${secret:PASSWORD}" } } },
    });
    chart("leaky", {
      "templates/a.yaml": `{{ fail (cat "cannot log in with" ${functions.join(" ")} .Values.token (replace "raf" "rof" .Values.token)) }}`,
    });
    const failed = await box.attempt("up --yes --verbose", { env });
    expect(failed.all).toMatch(/leaky\/templates\/a.yaml:1:\d+\): cannot log in with \(redacted\)/);

    chart("leaky", {
      "templates/a.yaml":
        'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    a: "{{ b64enc .Values.password }}!"\n    b: "{{ .Values.token }}!"',
    });
    const refused = await box.attempt("up --yes", { env });
    expect(refused.all).toContain('metadata.labels: Invalid value: "(redacted)"');
    const status = await box.attempt("status --json");
    expect(status.stdout).toContain("Invalid value");
    const logs = readdirSync(box.path(".slipway"), { recursive: true }).filter((name) =>
      /-(up|status)\.log$/.test(name),
    );
    expect(logs).not.toEqual([]);
    const everything = [failed.all, refused.all, status.all, ...logs.map((name) => box.read(`.slipway/${name}`))].join(
      "\n",
    );
    expect(forms.filter((form) => everything.includes(form))).toEqual([]);
  });

  test("the command in a rendered values file fails without its secret, and installs with it", async () => {
    chart("bare", {
      "templates/a.yaml":
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bare}\ndata: {all: {{ toJson .Values | quote }} }",
    });
    const values = {
      "a.b": { url: "it's\n${secret:PASSWORD}@db" },
      list: [{ name: "n", value: "${secret:PASSWORD}" }],
    };
    platform("default", { charts: { bare: { chart: "./bare", values } } });
    await box.start();
    succeeded(await box.slipway("render --out out", { env: { PASSWORD } }));
    const file = box.read("out/charts/bare.values.yaml");
    box.write("bare.values.yaml", file);
    const command = file.slice(0, file.indexOf("# In bash")).replace(/^# /gm, "");
    expect((await box.tool(["bash", "-c", command], { env: { PASSWORD: "" } })).exitCode).not.toBe(0);
    expect(await box.toolJson("helm list -n default -o json")).toEqual([]);
    succeeded(await box.tool(["bash", "-c", command], { env: { PASSWORD } }));
    expect(JSON.parse((await read("configmap/bare -n default")).data.all)).toEqual({
      "a.b": { url: `it's\n${PASSWORD}@db` },
      list: [{ name: "n", value: PASSWORD }],
    });
  });

  test("a first install leaves an existing CRD alone and waits for a late one; an upgrade removes what it set", async () => {
    chart("parts", {
      "crds/gears.json": definition("gears", "Gear", { release: "older" }),
      "crds/nuts.json": definition("nuts", "Nut"),
      "templates/bolt.yaml": "{apiVersion: example.com/v1, kind: Bolt, metadata: {name: a}}",
      "templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: parts}\ndata: {{ toJson .Values }}",
    });
    platform("parts", { charts: { parts: { chart: "./parts", values: { a: "1", b: "2" } } } });
    await box.start();
    await apply(definition("gears", "Gear", { release: "newer" }));
    const up = box.attempt("up --yes --verbose");
    let late;
    up.stderr.on("data", (text) => {
      if (/ensure CRDs|no matches for kind/.test(text)) late ??= apply(definition("bolts", "Bolt"));
    });
    succeeded(await up);
    await late;
    expect((await read("crd/gears.example.com")).metadata.labels.release).toBe("newer");
    expect((await read("crd/nuts.example.com")).spec.names.kind).toBe("Nut");

    box.set({ "charts.parts.values": { a: "3" } });
    await box.run("up --yes");
    expect((await read("configmap/parts -n parts")).data).toEqual({ a: "3" });
  });

  test("a private repository is read with the credentials of `helm repo add`", async () => {
    chart("closed", {
      "templates/a.yaml": `{{ if .Values.bad }}{{ fail (cat "unusable" (b64enc .Values.bad)) }}{{ end }}\n${object("ConfigMap", "closed")}`,
    });
    platform("closed", {});
    await box.start();
    succeeded(await box.tool("helm package closed"));
    const authority = await Authority.create("charts");
    const pair = await authority.issue({ commonName: "charts", hosts: ["127.0.0.1"] });
    const archive = readFileSync(box.path("closed-0.1.0.tgz"));
    const server = await serveChart({ name: "closed", version: "0.1.0", archive, login: `me:${PASSWORD}`, ...pair });
    onTestFinished(server.close);
    box.write("ca.pem", authority.certificate);
    const repository = `https://${server.host}`;
    const add = `helm repo add ours ${repository}/ --ca-file ${box.path("ca.pem")} --username me --password-stdin`;
    const env = { PASSWORD };
    succeeded(await box.tool(add, { input: PASSWORD }));
    box.set({ charts: { closed: { repository, chart: "closed", version: "0.1.0" } } });
    await box.run("up --yes", { env });
    expect((await read("configmap/closed -n closed")).kind).toBe("ConfigMap");

    box.set({ "charts.closed.values": { bad: "${secret:PASSWORD}" } });
    expect((await box.attempt("up --yes", { env })).all).toContain("unusable (redacted)");
  });
});
