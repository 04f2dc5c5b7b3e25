import { afterAll, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { eksProfile } from "../../../src/render/eks/profile.ts";
import { account, edited } from "../../support/eks.ts";
import { succeeded } from "../../support/folder.ts";
import { upstreamPath, upstreamText } from "../../support/upstream.ts";
import { Bench } from "../cluster/harness.ts";

const bench = new Bench();
afterAll(() => bench.stop());

function profileOf(loaded, observed) {
  return eksProfile(loaded, resolveEks(loaded, undefined, observed), undefined);
}

test("the NodePool and EC2NodeClass pass Karpenter's own CRDs under strict validation", async (context) => {
  const files = ["nodepool", "ec2nodeclass"].flatMap((kind) => [
    "-f",
    upstreamPath(context, `aws/karpenter-${kind}-crd-v1.14.1.yaml`),
  ]);
  const cluster = await bench.startCluster();
  succeeded(await bench.tool(cluster, "kubectl", ["create", ...files]));
  succeeded(await bench.tool(cluster, "kubectl", ["wait", "--for=condition=Established", "--timeout=120s", ...files]));
  const create = (items) =>
    bench.tool(cluster, "kubectl", ["create", "--dry-run=server", "--validate=strict", "-f", "-"], {
      // kubectl would validate a List itself; separate documents go to the server.
      input: items.map((item) => stringify(item)).join("---\n"),
    });

  const full = edited("2-eks-full", { "eks.kmsKey": "create" });
  const parameters = {
    "/aws/service/eks/optimized-ami/1.35/amazon-linux-2023/x86_64/standard/recommended/release_version":
      "1.35.0-20260724",
  };
  const held = profileOf(full, account(full, { parameters })).objects;
  expect(JSON.stringify(held)).toContain("al2023@v20260724");
  expect(succeeded(await create(held)).stdout.split("\n")).toHaveLength(3);
  succeeded(await create(profileOf(edited("3-launch-template", { "eks.karpenter": {} })).objects));
  const misspelt = held.map((object) => ({ ...object, spec: { ...object.spec, limitz: {} } }));
  expect((await create(misspelt)).stderr).toContain('unknown field "spec.limitz"');
});

test("every value that we set is one of the real chart's", (context) => {
  const defaults = parse(upstreamText(context, "aws/karpenter-chart-values-v1.14.1.yaml"));
  const unknown = (ours, theirs, path) =>
    Object.entries(ours).flatMap(([key, value]) => {
      if (!(key in theirs)) return [path + key];
      const open = typeof value !== "object" || Array.isArray(value) || Object.keys(theirs[key]).length === 0;
      return open ? [] : unknown(value, theirs[key], `${path}${key}.`);
    });
  const [{ values }] = profileOf(edited("2-eks-full")).charts;
  expect(unknown({ ...values, replicaCount: 1 }, defaults, "")).toEqual(["replicaCount"]);
});
