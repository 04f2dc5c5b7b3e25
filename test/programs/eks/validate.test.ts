import { afterAll, beforeAll, expect, test } from "vitest";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { renderFiles, resolveOffline } from "../../../src/operations/targets/eks/index.ts";
import { eksProfile } from "../../../src/render/eks/profile.ts";
import { account, EXAMPLES, edited, existingVpc } from "../../support/eks.ts";
import { Folder, succeeded } from "../../support/folder.ts";
import { engine, realProviders } from "./engines.ts";

/** With the examples, these reach every branch of the renderer. */
const EVERYTHING = {
  protect: true,
  "eks.kmsKey": "create",
  "eks.permissionsBoundary": "arn:aws:iam::111122223333:policy/boundary",
  "eks.endpoint": { public: false },
  "eks.network.serviceCidr": "172.21.0.0/16",
  "eks.karpenter": {},
  "eks.autoscaler": true,
  dns: { zone: "example.com" },
  apps: {
    web: {
      image: "web",
      port: 80,
      routes: ["example.com", "*.example.com"].map((host) => ({ host, path: "/", tls: "auto" })),
    },
  },
  patches: {
    "aws_eks_node_group.*": {
      node_repair_config: { enabled: true },
      labels: { patched: "yes" },
      timeouts: { update: "2h" },
    },
    "aws_eks_addon.vpc_cni": { configuration_values: { env: { WARM_IP_TARGET: "2" } } },
  },
  "eks.addons.coredns.configuration": { replicaCount: 3 },
  "eks.identities": [
    { serviceAccount: "a-b/c.d", policy: { Statement: [{ Effect: "Allow", Action: "s3:*", Resource: "*" }] } },
  ],
  "eks.pools.mixed": {
    instanceTypes: ["m7g.large", "m6g.large"],
    capacity: "spot",
    managed: false,
    os: "bottlerocket",
    zones: ["us-east-1a"],
    maxUnavailable: 2,
  },
  "eks.pools.given": { ami: "ami-0123456789abcdef0", maxUnavailable: 2 },
  charts: {
    "1st": { repository: "oci://charts.example", chart: "a", version: "1.0.0", bootstrap: true },
    second: {
      repository: "https://charts.example",
      chart: "b",
      version: "1.0.0",
      after: ["1st"],
      values: { url: "https://${output:cluster_name}/x", subnets: "${output:private_subnet_ids}" },
    },
  },
};

const folder = new Folder();
const ROOTS = [...EXAMPLES, "everything", "live"];

beforeAll(() => {
  const write = (root, files) => {
    for (const [path, text] of Object.entries(files)) folder.write(`${root}/${path}`, text);
  };
  for (const name of EXAMPLES) write(name, renderFiles(edited(name), resolveOffline(edited(name))));
  const loaded = edited("3-launch-template", EVERYTHING);
  write("everything", renderFiles(loaded, resolveOffline(loaded)));
  const model = resolveEks(loaded, undefined, account(loaded, { vpc: existingVpc() }));
  write("live", renderFiles(loaded, { model, profile: eksProfile(loaded, model, undefined) }));
});
afterAll(() => folder.remove());

test.each(["tofu", "terraform"])("%s finds everything formatted and valid", async (name) => {
  const program = await engine(name);
  const env = await realProviders(folder);
  succeeded(await folder.exec(program, ["fmt", "-check", "-diff", "-recursive", ...ROOTS]));
  // As modules of one root they need one start of each provider instead of ten.
  const paths = ROOTS.flatMap((root) => [`${root}/terraform`, `${root}/charts/terraform`]);
  const inputs = (path) =>
    [
      ...folder
        .read(`${path}/${path.includes("charts") ? "variables" : "versions"}.tf`)
        .matchAll(/variable "(output_\w+)"/g),
    ]
      .map(([, input]) => `${input} = "x"\n`)
      .join("");
  folder.write(
    "main.tf",
    paths.map((path, index) => `module "m${index}" {\nsource = "./${path}"\n${inputs(path)}}\n`).join(""),
  );
  succeeded(await folder.exec(program, ["get", "-no-color"], { env }));
  const { valid, diagnostics } = JSON.parse((await folder.exec(program, ["validate", "-json"], { env })).stdout);
  const complaints = diagnostics.filter(
    ({ summary }) => !/development overrides|Backend configuration ignored/.test(summary),
  );
  expect({ valid, complaints }).toEqual({ valid: true, complaints: [] });
});
