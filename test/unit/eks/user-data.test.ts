import { execFileSync } from "node:child_process";
import Ajv from "ajv";
import fc from "fast-check";
import PostalMime from "postal-mime";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { userData } from "../../../src/render/eks/user-data.ts";
import { shop } from "../../support/eks.ts";
import { upstreamText } from "../../support/upstream.ts";

const CLUSTER = {
  name: "shop",
  endpoint: "https://api.example",
  authority: "Q0E=",
  serviceCidr: "172.20.0.0/16",
  dnsAddress: "172.20.0.10",
};
const TUNED = {
  ami: "recommended",
  labels: { role: "edge" },
  taints: [
    { key: "edge", value: "true" },
    { key: "cold", effect: "NoExecute" },
  ],
  kubelet: { maxPods: 58, evictionHard: { "nodefs.available": "10%" } },
  ssm: true,
};

function poolOf(fields) {
  return resolveEks(shop({ kubernetes: "1.32", "eks.pools.general": fields }), undefined).pools[0];
}

async function partsOf(pool) {
  const { attachments } = await PostalMime.parse(userData(pool, CLUSTER));
  return attachments.map(({ mimeType, content }) => ({ type: mimeType, text: Buffer.from(content).toString() }));
}

test("a plain managed pool has none, and EKS is left to join one that has a script", async () => {
  expect(userData(poolOf({}), CLUSTER)).toBeUndefined();
  expect((await partsOf(poolOf({ userData: "#!/bin/sh\ntrue\n" }))).map(({ type }) => type)).toEqual([
    "text/x-shellscript",
  ]);
});

test("any script comes back from a MIME parser", async () => {
  const pool = poolOf({ ami: "recommended" });
  const line = fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.string(),
    fc.constantFrom("--", "--//", "--slipway-", "Content-Type: x", ""),
  );
  const property = fc.asyncProperty(fc.array(line), async (lines) => {
    const script = `${["#!/bin/bash", ...lines].join("\n")}\n`;
    const [, part, ...rest] = await partsOf({ ...pool, userData: script });
    // This parser keeps the line break that belongs to the next boundary.
    expect([script, `${script}\n`]).toContain(part.text);
    expect(rest).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("AL2023 gets a NodeConfig that nodeadm's schema accepts", async (context) => {
  const [config, agent] = await partsOf(poolOf(TUNED));
  expect(config.type).toBe("application/node.eks.aws");
  expect(agent.text).toContain("systemctl enable --now amazon-ssm-agent");
  const { spec, ...head } = parse(config.text);
  expect(spec.cluster).toEqual({
    name: "shop",
    apiServerEndpoint: "https://api.example",
    certificateAuthority: "Q0E=",
    cidr: "172.20.0.0/16",
  });
  expect(spec.kubelet.config).toEqual(TUNED.kubelet);
  expect(spec.kubelet.flags).toContain("--register-with-taints=edge=true:NoSchedule,cold:NoExecute");
  const closed = (_, node) => {
    // The generator calls a raw value an object, though nodeadm takes any: its own examples set maxPods so.
    if (node?.["x-kubernetes-preserve-unknown-fields"]) return {};
    return node?.properties ? { ...node, additionalProperties: false } : node;
  };
  const crd = parse(upstreamText(context, "aws/nodeadm-nodeconfig-crd-v20260724.yaml"), closed);
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(
    crd.spec.versions[0].schema.openAPIV3Schema,
  );
  expect(validate({ ...head, spec }) || validate.errors).toBe(true);
  expect(validate({ ...head, spec: { ...spec, clustre: {} } })).toBe(false);
});

test("AL2 runs the user's script, then bootstrap.sh with these arguments", async () => {
  const pool = poolOf({ ...TUNED, os: "al2", userData: "#!/bin/bash\necho ${HOME}\n" });
  const [, own, bootstrap] = await partsOf(pool);
  expect(own.text).toContain("echo ${HOME}");
  const script = bootstrap.text.replace("/etc/eks/bootstrap.sh", "printf '%s\\n'");
  expect(execFileSync("bash", ["-c", script], { encoding: "utf8" }).trim().split("\n")).toEqual([
    ...[
      "shop",
      "--apiserver-endpoint",
      "https://api.example",
      "--b64-cluster-ca",
      "Q0E=",
      "--dns-cluster-ip",
      "172.20.0.10",
    ],
    ...["--use-max-pods", "false", "--kubelet-extra-args"],
    `--node-labels=role=edge,slipway.dev/pool=general,slipway.dev/pool-id=${pool.id} --register-with-taints=edge=true:NoSchedule,cold:NoExecute --eviction-hard=nodefs.available<10%% --max-pods=58`,
  ]);
});

test("Bottlerocket gets TOML, merged with the user's", () => {
  const pool = poolOf({
    ...TUNED,
    os: "bottlerocket",
    userData: '[settings.kubernetes]\nmax-pods = 30\n[settings]\nmotd = "hi"\n',
  });
  expect(parseToml(userData(pool, CLUSTER)).settings).toEqual({
    motd: "hi",
    "host-containers": { control: { enabled: true } },
    kubernetes: {
      "cluster-name": "shop",
      "api-server": "https://api.example",
      "cluster-certificate": "Q0E=",
      "cluster-dns-ip": "172.20.0.10",
      "max-pods": 30,
      "eviction-hard": { "nodefs.available": "10%" },
      "node-labels": { role: "edge", "slipway.dev/pool": "general", "slipway.dev/pool-id": pool.id },
      "node-taints": { edge: ["true:NoSchedule"], cold: [":NoExecute"] },
    },
  });
});

test.each([
  ["al2023", "m7g.large", "AL2023_ARM_64_STANDARD"],
  ["al2023", "g5.xlarge", "AL2023_x86_64_NVIDIA"],
  ["al2023", "g5g.xlarge", "AL2023_ARM_64_NVIDIA"],
  ["al2023", "inf2.xlarge", "AL2023_x86_64_NEURON"],
  ["al2023", "g4ad.xlarge", "AL2023_x86_64_STANDARD"],
  ["al2023", "c12gd.large", "AL2023_ARM_64_STANDARD"],
  ["al2", "p4d.24xlarge", "AL2_x86_64_GPU"],
  ["bottlerocket", "a1.large", "BOTTLEROCKET_ARM_64"],
])("%s on %s is %s", (os, type, amiType) => {
  expect(poolOf({ os, instanceTypes: [type] }).image.amiType).toBe(amiType);
});
