import { describe, expect, test } from "vitest";
import { checkEks } from "../../../src/checks/eks/index.ts";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { renderCluster } from "../../../src/render/cluster.ts";
import { eksProfile } from "../../../src/render/eks/profile.ts";
import { account, applied, EXAMPLES, edited, existingVpc, shop } from "../../support/eks.ts";

const POOL = "eks.pools.general";
const KEY = "arn:aws:kms:us-east-1:111122223333:key/1";
/** A day on which 1.32 to 1.36 are all in standard support. */
const TODAY = "2026-01-01";

/** Each finding as its severity, its rule and the line that it points to. */
function found(loaded, { previous, observed = {}, today = TODAY } = {}) {
  const model = resolveEks(loaded, previous, observed);
  const { objects } = renderCluster(loaded, eksProfile(loaded, model, undefined));
  return checkEks({ loaded, model, previous, observed, today }, objects)
    .filter(({ rule }) => !["state-local", "pool-unscaled", "endpoint-reserved"].includes(rule))
    .map(({ severity, rule, at }) => `${severity} ${rule}: ${at.excerpt.trim()}`);
}

test.each(EXAMPLES)("%s raises no alarm", (name) => {
  expect(found(edited(name))).toEqual([]);
});

test.each([
  [{ kubernetes: "1.33", [`${POOL}.os`]: "al2" }, "error ami-family: os: al2"],
  [{ [`${POOL}.instanceTypes`]: ["m7g.large", "m7i.large"] }, "error ami-family: instanceTypes:"],
  [{ [`${POOL}.instanceTypes`]: ["g5.xlarge", "inf2.xlarge"] }, "error ami-family: instanceTypes:"],
  [{ [`${POOL}.instanceTypes`]: ["m12i.large"] }, "warning ami-family: instanceTypes:"],
  [{ kubernetes: "1.45" }, 'warning version-support: kubernetes: "1.45"'],
  [{ kubernetes: "1.31" }, 'warning version-support: kubernetes: "1.31"'],
  [{ kubernetes: "1.35.2" }, "error spec-invalid: kubernetes: 1.35.2"],
  [{ [`${POOL}.size.min`]: 5 }, "error pool-size: size: { min: 5, max: 4 }"],
  [{ [`${POOL}.size.desired`]: 1 }, "error pool-size: size: { min: 2, max: 4, desired: 1 }"],
  [{ [`${POOL}.taints`]: [{ key: "a" }] }, "warning pool-capacity: pools:"],
  [{ "apps.web.replicas": 60 }, "warning pool-capacity: pools:"],
  [
    { "apps.web.pool": "general", "apps.web.resources": { cpu: "5" }, "eks.karpenter": {} },
    "warning pool-capacity: general:",
  ],
  [{ "eks.network.nat": "none" }, "error node-no-egress: nat: none"],
  [{ "eks.network.cidr": "10.0.0.0/24" }, "error subnet-capacity: cidr: 10.0.0.0/24"],
  [{ "eks.network.cidr": "10.0.0.0/22", [`${POOL}.size.max`]: 100 }, "warning subnet-capacity: cidr: 10.0.0.0/22"],
  [{ "eks.network.serviceCidr": "10.0.16.0/20" }, "error cidr-overlap: serviceCidr: 10.0.16.0/20"],
  [{ "eks.endpoint.publicCidrs": ["0.0.0.0/0"] }, "warning endpoint-open: publicCidrs:"],
  [{ "eks.addons.kube-proxy.version": "v1.30.0-eksbuild.1" }, "error addon-version: version: v1.30.0-eksbuild.1"],
  [{ "eks.addons.coredns.version": "v1.8.7-eksbuild.1" }, "error addon-version: version: v1.8.7-eksbuild.1"],
  [{ "eks.addons.vpc-cni": false }, "error addon-order: vpc-cni: false"],
  [
    { "ingress.alb.chartVersion": "3.9.0" },
    "warning controller-policy-outdated: alb: { chartVersion: 3.9.0, group: loja }",
  ],
  [{ [`${POOL}.userData`]: "echo hi" }, "error user-data-format: userData: echo hi"],
  [{ [`${POOL}.userData`]: `#!/bin/sh\n${"# x\n".repeat(4100)}` }, "error user-data-format: userData: |"],
  [{ [`${POOL}.userData`]: "#!/bin/sh\nid\n", [`${POOL}.os`]: "bottlerocket" }, "error user-data-format: userData: |"],
  [{ [`${POOL}.userData`]: "#!/bin/sh\n/etc/eks/bootstrap.sh shop\n" }, "error user-data-bootstrap: userData: |"],
  [{ [`${POOL}.userData`]: "#!/bin/sh\n/bin/bash /etc/eks/bootstrap.sh\n" }, "error user-data-bootstrap: userData: |"],
  [
    { [`${POOL}.userData`]: "#cloud-config\nruncmd:\n- /etc/eks/bootstrap.sh\n" },
    "error user-data-bootstrap: userData: |",
  ],
  [{ "tags.aws:owner": "me" }, "error spec-invalid: aws:owner: me"],
  [{ "eks.region": "us-eats-1" }, "warning spec-invalid: region: us-eats-1"],
])("%#: offline", (edits, expected) => {
  expect([...new Set(found(shop(edits)))]).toEqual([expected]);
});

test.each([
  { "eks.network.nat": "none", [`${POOL}.subnets`]: "public" },
  { kubernetes: "1.33", [`${POOL}.os`]: "al2", [`${POOL}.ami`]: "ami-0123456789abcdef0" },
  { "eks.addons.kube-proxy.version": "v1.35.3-eksbuild.9", "eks.addons.coredns.version": "v1.15.0-eksbuild.1" },
  { [`${POOL}.userData`]: "#!/bin/sh\n# no /etc/eks/bootstrap.sh here\n" },
  { "apps.web.replicas": 60, "eks.karpenter": {} },
])("%#: no false alarm", (edits) => {
  expect(found(shop(edits))).toEqual([]);
});

test.each([
  [{ "eks.endpoint": {} }, "has no list of allowed CIDR blocks"],
  [{ "eks.endpoint.publicCidrs": ["10.0.0.0/8"] }, "private range"],
  [{ "eks.network": { vpcId: "vpc-1", zones: 2, privateSubnets: ["subnet-1", "subnet-2"] } }, "is for a new VPC"],
  [{ "eks.network.zones": ["us-east-1a", "eu-west-1b"] }, "not in us-east-1"],
  [{ [`${POOL}.disk`]: { type: "gp2", throughput: 200 } }, "no throughput setting"],
  [{ [`${POOL}.disk`]: { throughput: 1000 } }, "a quarter of its IOPS"],
  [{ [`${POOL}.labels`]: { "node-role.kubernetes.io/worker": "true" } }, "may not give itself"],
  [{ "eks.logs.retentionDays": 45 }, "cannot keep logs for 45 days"],
  [{ "eks.access": [{ principal: "arn:aws:iam::111122223333:role/a" }] }, "grants nothing"],
  [{ "eks.irsa": false, "eks.identities": [{ serviceAccount: "a/b", via: "irsa" }] }, "needs the OIDC provider"],
])("%#: the schema refuses", (edits, words) => {
  expect(() => shop(edits)).toThrow(
    expect.objectContaining({ findings: [expect.objectContaining({ message: expect.stringContaining(words) })] }),
  );
});

describe("on a running cluster", () => {
  const first = shop({ kubernetes: "1.35", "eks.network.zones": 3, "eks.kmsKey": KEY });
  const previous = applied(resolveEks(first, undefined, account(first)));
  const after = (edits) => {
    const loaded = shop({ kubernetes: "1.35", "eks.network.zones": 3, "eks.kmsKey": KEY, ...edits });
    return found(loaded, { previous, observed: account(loaded, { cluster: { version: "1.35", kmsKey: KEY } }) });
  };

  test.each([
    [{ "eks.network.zones": 4, kubernetes: "1.36" }, []],
    [{ kubernetes: "1.34" }, ['error version-downgrade: kubernetes: "1.34"']],
    [{ "eks.network.zones": 2 }, ["error cluster-replaced: zones: 2"]],
    [{ "eks.network.cidr": "10.1.0.0/16" }, ["error cluster-replaced: cidr: 10.1.0.0/16"]],
    [{ "eks.kmsKey": "create" }, ["error spec-invalid: kmsKey: create"]],
    [{ "eks.addons.coredns.version": "v1.14.3-eksbuild.99" }, ["error addon-version: version: v1.14.3-eksbuild.99"]],
    [{ "eks.addons.nothing": {} }, ["error addon-version: nothing: {}"]],
  ])("%j", (edits, expected) => {
    expect(after(edits)).toEqual(expected);
  });
});

test.each([
  [{}, []],
  [{ "subnet-0a": { tags: { "kubernetes.io/cluster/other": "shared" } } }, ["subnet-tags"]],
  [
    {
      "subnet-0a": {
        tags: { "kubernetes.io/cluster/other": "shared", "kubernetes.io/cluster/custom-nodes": "shared" },
      },
    },
    [],
  ],
  [{ "subnet-1a": { egress: "none" } }, ["node-no-egress", "node-no-egress"]],
  [{ "subnet-1a": { egress: "internet-gateway" } }, ["subnet-no-public-ip", "subnet-no-public-ip"]],
  [{ "subnet-1b": { freeAddresses: 4 } }, ["subnet-capacity"]],
])("in a VPC with %j", (changes, rules) => {
  const findings = found(edited("3-launch-template"), { observed: { vpc: existingVpc(changes) } });
  expect(findings.map((line) => /^error ([\w-]+)/.exec(line)?.[1])).toEqual(rules);
});
