import { sampleAddonVersions } from "../../../src/catalog/eks-addons.ts";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { eksStages } from "../../../src/model/eks/stages.ts";
import { account, applied, shop } from "../../support/eks.ts";

const MINORS = ["1.31", "1.32", "1.33", "1.34", "1.35"];
const ADDONS = ["vpc-cni", "kube-proxy", "coredns", "eks-pod-identity-agent"];

const offers = (kubernetes) =>
  Object.fromEntries(
    ADDONS.map((name) => {
      const versions = sampleAddonVersions(name, kubernetes);
      return [name, { versions, default: versions[0] }];
    }),
  );
const addons = Object.fromEntries(MINORS.map((kubernetes) => [kubernetes, offers(kubernetes)]));
/** Every SSM parameter has an image of its own. */
const parameters = new Proxy({}, { get: (_, path) => `ami-${Buffer.from(String(path)).toString("hex")}` });

const specs = new Map();

/** The shop at 1.32, with edits. */
export function spec(edits = {}) {
  const key = JSON.stringify(Object.entries(edits));
  if (!specs.has(key)) specs.set(key, shop({ kubernetes: "1.32", ...edits }));
  return specs.get(key);
}

/** A stored Model, and what is live. */
export class FakeCloud {
  record;
  cluster;
  pools = {};

  constructor(loaded) {
    this.apply(this.stages(loaded)[0]);
  }

  journey(loaded) {
    const observed = account(loaded, { addons, parameters, cluster: this.cluster, pools: this.pools });
    const at = (kubernetes) => resolveEks(loaded, this.record, observed, kubernetes);
    return { previous: this.record, wanted: at(loaded.spec.kubernetes), at, observed };
  }

  stages(loaded, more = {}) {
    return eksStages({ ...this.journey(loaded), ...more });
  }

  /** As an apply that is killed just after it has written its record. */
  begin({ model }) {
    this.record = applied(model);
  }

  apply(stage) {
    this.begin(stage);
    const { cluster, pools } = stage.model;
    this.cluster = { version: cluster.version };
    const live = pools.map(({ id, resizeTo, size, version, managed }) => [
      id,
      {
        size: resizeTo ?? this.pools[id]?.size ?? size.desired ?? size.min,
        appliedDesired: size.desired,
        version: managed ? version : undefined,
      },
    ]);
    this.pools = Object.fromEntries(live);
  }

  /** As an autoscaler does. */
  scale(size) {
    for (const pool of Object.values(this.pools)) pool.size = size;
    return this;
  }
}

export const names = (stages) => stages.map(({ name }) => name);
