import { specFromText } from "../../../src/drivers/files/spec-file.ts";
import { resolveOffline as eks } from "../../../src/operations/targets/eks/index.ts";
import { resolveOffline as existing } from "../../../src/operations/targets/existing/index.ts";
import { renderCluster } from "../../../src/render/cluster.ts";

export const EKS = {
  eks: {
    region: "us-east-1",
    endpoint: { publicCidrs: ["203.0.113.7/32"] },
    pools: { general: { instanceTypes: ["t3.medium"], size: 2 } },
  },
};
export const EXISTING = { existing: { context: "prod" } };
export const APP = { image: "ghcr.io/example/app:1", port: 8080 };

export function load(fields, { file = "slipway.yaml", variables = {} } = {}) {
  const text =
    typeof fields === "string"
      ? fields
      : JSON.stringify({ slipway: 1, name: "shop", kubernetes: "1.34", ...fields }, null, 1);
  return specFromText(file, text, { variables });
}

export function rendered(fields, { profile = {}, ...options } = {}) {
  const loaded = load(fields, options);
  const contents = renderCluster(loaded, { ...(loaded.spec.eks ? eks : existing)(loaded).profile, ...profile });
  const all = (kind) => contents.objects.filter((object) => object.kind === kind);
  return { ...contents, loaded, all, one: (kind, name) => all(kind).find(({ metadata }) => metadata.name === name) };
}

/** The messages with which a spec is refused. */
export function refusals(fields, options = {}) {
  try {
    rendered(fields, options);
    return [];
  } catch (error) {
    if (!error.findings) throw error;
    return error.findings.map(({ message }) => message);
  }
}
