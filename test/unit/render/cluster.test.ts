import Ajv from "ajv";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { clusterFiles } from "../../../src/render/cluster-files.ts";
import { revealSecrets } from "../../../src/render/workloads/environment.ts";
import { Authority } from "../../../src/sandbox/certificates/authority.ts";
import { example, Folder } from "../../support/folder.ts";
import { upstreamText } from "../../support/upstream.ts";
import { APP, EKS, EXISTING, refusals, rendered } from "./support.ts";

const folder = new Folder();
const beside = { file: folder.path("slipway.yaml") };
afterAll(() => folder.remove());

const container = (contents, name) => contents.one("Deployment", name).spec.template.spec.containers[0];

test.for(["1-alb-shop", "5-nginx-hosts"])("%s renders as its golden file", async (name) => {
  const files = Object.entries(clusterFiles(rendered(example(`${name}.yaml`))));
  await expect(files.map(([path, text]) => `# ===== ${path}\n${text}`).join("\n")).toMatchFileSnapshot(
    `golden/${name}.txt`,
  );
});

test.for([
  ["Certificate", "cert-manager.io_certificates.yaml"],
  ["ClusterIssuer", "cert-manager.io_clusterissuers.yaml.gz"],
])("a %s passes cert-manager's own CRD, with no unknown field", ([kind, file], context) => {
  const crd = parse(upstreamText(context, `azure-nginx/crds/${file}`));
  const closed = JSON.parse(
    JSON.stringify(crd.spec.versions[0].schema.openAPIV3Schema.properties.spec),
    (_key, value) => (value?.type === "object" && value.properties ? { ...value, additionalProperties: false } : value),
  );
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(closed);
  expect(validate(rendered(example("5-nginx-hosts.yaml")).all(kind)[0].spec) || validate.errors).toBe(true);
});

test("the controller's values are all known to its real chart", (context) => {
  const defaults = parse(upstreamText(context, "aws/lbc-chart-values-v3.4.0.yaml"));
  const [{ values }] = rendered({ ...EKS, tags: { team: "shop" }, ingress: { alb: { namespaces: ["shop"] } } }).charts;
  expect(Object.keys(defaults)).toEqual(expect.arrayContaining(Object.keys(values)));
});

test("any text in a variable comes back from the rendered file unchanged", () => {
  const awkward = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.constantFrom(
      "on",
      "no",
      "0755",
      "1e3",
      "0o17",
      "0X1F",
      "1_0e3",
      " a\u2028 b",
      "1:30",
      "~",
      "a: b\n---\n",
      "2026-01-01",
      "=",
    ),
  );
  fc.assert(
    fc.property(awkward, (value) => {
      const files = clusterFiles(
        rendered(
          { ...EXISTING, apps: { api: { image: APP.image, env: { A: "${VALUE}" } } } },
          { variables: { VALUE: value } },
        ),
      );
      for (const version of ["1.1", "1.2"]) {
        const [deployment] = parseAllDocuments(files["manifests/app-api.yaml"], { version });
        expect(deployment.toJS().spec.template.spec.containers[0].env).toEqual([{ name: "A", value }]);
      }
    }),
    { seed: 7, numRuns: 80 },
  );
});

test("before 1.30 the preStop sleep is a command", () => {
  const hook = (kubernetes) =>
    container(rendered({ ...EXISTING, kubernetes, apps: { api: APP } }), "api").lifecycle.preStop;
  expect(hook("1.29")).toEqual({ exec: { command: ["sleep", "10"] } });
  expect(hook("1.30")).toEqual({ sleep: { seconds: 10 } });
});

test("an app runs on its pool and under its identity", () => {
  const pools = { gpu: { instanceTypes: ["t3.medium"], size: 1, taints: [{ key: "gpu", effect: "NoSchedule" }] } };
  const identities = [{ serviceAccount: "shop/api", policyArns: ["arn:aws:iam::aws:policy/ReadOnlyAccess"] }];
  const contents = rendered({ eks: { ...EKS.eks, pools, identities }, apps: { api: { ...APP, pool: "gpu" } } });
  const pod = contents.one("Deployment", "api").spec.template.spec;
  expect(pod).toMatchObject({ serviceAccountName: "api", tolerations: [{ key: "gpu" }] });
  expect(Object.values(pod.nodeSelector)).toEqual(["gpu"]);
  expect(contents.one("ServiceAccount", "api").metadata.namespace).toBe("shop");
});

test("an output is spelled out until it is known, and keeps its type alone in a chart's value", () => {
  const chart = {
    repository: "https://charts.example.com",
    chart: "c",
    version: "1.0.0",
    values: { subnets: "${output:private_subnet_ids}" },
  };
  const spec = {
    ...EKS,
    charts: { c: chart },
    apps: { api: { ...APP, env: { SUBNETS: "in ${output:private_subnet_ids}" } } },
  };
  expect(container(rendered(spec), "api").env[0].value).toBe("in ${output:private_subnet_ids}");
  const known = rendered(spec, { profile: { outputs: { private_subnet_ids: ["a", "b"] } } });
  expect(container(known, "api").env[0].value).toBe("in a,b");
  expect(known.charts.at(-1).values).toEqual({ subnets: ["a", "b"] });
});

test("a secret is in nothing that is rendered, and reaches its Secret only on the way to the cluster", () => {
  const spec = {
    ...EXISTING,
    ingress: { nginx: { values: { key: "${secret:KEY}" } } },
    apps: { api: { ...APP, env: { URL: "db://${secret:KEY}@x" } } },
  };
  const contents = rendered(spec, { variables: { KEY: "hunter2" } });
  expect(JSON.stringify([contents.objects, contents.charts, clusterFiles(contents)])).not.toContain("hunter2");
  const secret = revealSecrets(contents.loaded, contents.objects).find(({ kind }) => kind === "Secret");
  expect(secret.data).toEqual({ URL: btoa("db://hunter2@x") });
});

test("charts come after the built-in ones and after those that they name; values win over files", () => {
  folder.write("base.yaml", "\uFEFFa: {x: 1, z: on}\r\nday: 2026-01-01\r\n");
  const chart = { chart: "oci://registry.example.com/charts/c", version: "1.0.0" };
  const { charts } = rendered(
    {
      ...EKS,
      charts: {
        first: { ...chart, after: ["second"], valuesFiles: ["base.yaml"], values: { a: { x: 2 } } },
        second: chart,
      },
    },
    beside,
  );
  expect(charts.map(({ name }) => name)).toEqual(["aws-load-balancer-controller", "second", "first"]);
  expect(charts[2]).toMatchObject({
    repository: "oci://registry.example.com/charts",
    chart: "c",
    values: { a: { x: 2, z: true }, day: "2026-01-01" },
  });
});

test("a built-in chart takes values, comes from the mirror, or is left out", () => {
  const spec = {
    ...EKS,
    chartMirror: "oci://mirror.example.com",
    ingress: { alb: { install: false }, nginx: { values: { deployment: { replicas: 5 } } } },
  };
  expect(rendered(spec).charts).toMatchObject([
    {
      name: "traefik",
      repository: spec.chartMirror,
      after: [],
      values: { deployment: { replicas: 5, lifecycle: {} } },
    },
  ]);
});

test("patches merge containers by name, and null removes", () => {
  const containers = [
    { name: "api", args: ["-v"], livenessProbe: null },
    { name: "proxy", image: "envoy" },
  ];
  const contents = rendered({
    ...EXISTING,
    apps: { api: APP, web: APP },
    patches: { "Deployment/shop/a*": { spec: { template: { spec: { containers } } } } },
  });
  expect(contents.one("Deployment", "api").spec.template.spec.containers).toMatchObject([
    { image: APP.image, args: ["-v"] },
    { name: "proxy" },
  ]);
  expect(container(contents, "api").livenessProbe).toBeUndefined();
  expect(container(contents, "web").args).toBeUndefined();
});

test("a patch that deletes from a list leaves no trace in an object without that list", () => {
  const containers = [{ name: "api", env: [{ name: "A", $patch: "delete" }] }];
  const patches = { "Deployment/*": { spec: { template: { spec: { containers } } } } };
  expect(container(rendered({ ...EXISTING, apps: { api: APP }, patches }), "api").env).toEqual([]);
});

test("the routes of one host cannot give it two certificates", async () => {
  const authority = await Authority.create("own");
  for (const name of ["a", "b"]) {
    const { certificate, key } = await authority.issue({ commonName: "a.test", hosts: ["a.test"] });
    folder.write(`${name}.crt`, certificate);
    folder.write(`${name}.key`, key);
  }
  const route = (path, name) => ({ host: "a.test", path, tls: { certFile: `${name}.crt`, keyFile: `${name}.key` } });
  const refused = (second) => refusals(app({ routes: [route("/x", "a"), route("/y", second)] }, EXISTING), beside);
  expect(refused("a")).toEqual([]);
  expect(refused("b")).toEqual([expect.stringMatching(/a different certificate/)]);
});

const app = (fields, target = EKS) => ({ ...target, apps: { api: { ...APP, ...fields } } });
const chart = { repository: "https://charts.example.com", chart: "c", version: "1.0.0" };

test.each([
  [app({ replicas: 2, autoscale: { max: 4 } }), /autoscaler sets/],
  [app({ autoscale: { min: 5, max: 4 } }), /below min/],
  [app({ port: undefined, routes: [{}] }), /needs the app's port/],
  [app({ canary: { image: APP.image, weight: 5 } }), /has none/],
  [app({ canary: { image: APP.image }, routes: [{}] }), /Nothing sends/],
  [app({ pool: "generl" }), /no pool/],
  [app({ resources: { memory: 128 } }), /amount of memory/],
  [app({ routes: [{ path: "api" }] }), /slash/],
  [app({ routes: [{ path: "/a`b" }] }), /cannot contain/],
  [app({ routes: [{ path: "/api" }, { path: "/api/" }] }), /twice/],
  [app({ routes: [{ tls: "auto" }] }), /needs a host/],
  [app({ routes: [{ host: "a.test", tls: { secret: "s" } }] }), /only certificates from ACM/],
  [app({ routes: [{ host: "a.test", tls: "auto" }] }, EXISTING), /Let's Encrypt/],
  [app({ routes: [{ via: "alb" }] }, EXISTING), /not known to have/],
  [app({ routes: [{ scheme: "internal" }] }, EXISTING), /share one load balancer/],
  [
    app({ routes: [{ host: "a.test", tls: { certFile: "junk.pem", keyFile: "junk.pem" } }] }, EXISTING),
    /holds no certificate/,
  ],
  [app({ env: { A: "${output:vpc_id}" } }, EXISTING), /no output "vpc_id"/],
  [{ ...app({ routes: [{}] }), ingress: { alb: { namespaces: ["other"] } } }, /not in ingress.alb.namespaces/],
  [{ ...app({}), manifests: ["twin.yaml"] }, /also generated from the spec/],
  [{ ...app({}), patches: { "Deployment/shop/apu": {} } }, /matches no generated object/],
  [{ ...app({}), patches: { "Service/*": { metadata: { name: "b" } } } }, /cannot change/],
  [
    { ...EXISTING, charts: { a: { ...chart, after: ["b"] }, b: { ...chart, after: ["a"] } } },
    /wait for each other: a, b, a/,
  ],
  [{ ...EXISTING, charts: { a: { ...chart, version: undefined } } }, /needs its version/],
  [{ ...EXISTING, charts: { a: { ...chart, valuesFiles: ["junk.pem"] } } }, /not a map/],
  [{ ...EXISTING, ingress: { nginx: {} }, charts: { traefik: chart } }, /installs traefik itself/],
])("a spec that cannot work is refused (%#)", (spec, message) => {
  folder.write("junk.pem", "junk");
  folder.write("twin.yaml", "{apiVersion: v1, kind: Service, metadata: {name: api}}");
  expect(refusals(spec, beside)).toEqual([expect.stringMatching(message)]);
});
