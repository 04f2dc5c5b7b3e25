import { gzipSync } from "node:zlib";
import { succeeded } from "./folder.ts";
import { Sandbox } from "./sandbox.ts";
import { underTraffic } from "./traffic.ts";

/** The shop in a sandbox, with the questions that tests of upgrades ask. */
export class Platform extends Sandbox {
  async eks(command) {
    return this.toolJson(`aws eks ${command} --cluster-name shop`);
  }

  async groups() {
    return (await this.eks("list-nodegroups")).nodegroups;
  }

  async size(group) {
    return (await this.eks(`describe-nodegroup --nodegroup-name ${group}`)).nodegroup.scalingConfig.desiredSize;
  }

  async nodes(selector = "kubernetes.io/os") {
    return (await this.toolJson(`kubectl get nodes -l ${selector} -o json`)).items;
  }

  async minors() {
    const nodes = await this.nodes();
    return [...new Set(nodes.map(({ status }) => /\d+\.\d+/.exec(status.nodeInfo.kubeletVersion)[0]))];
  }

  async kubectl(args, object) {
    return succeeded(await this.tool(`kubectl ${args}`, { input: object ? JSON.stringify(object) : "" }));
  }

  /** The plan as JSON, whether or not it has errors. */
  async plan() {
    const result = await this.attempt("plan --json");
    if (!result.stdout) throw new Error(result.all);
    return JSON.parse(result.stdout);
  }

  /** Runs the work while every endpoint's `/` and `/api` are asked, and gives the answers that were not 200. */
  async failuresDuring(work) {
    this.urls ??= (await this.json("status")).endpoints.flatMap(({ url }) => [`${url}/`, `${url}/api`]);
    const seen = await underTraffic(
      this.urls.map((url) => ({ url })),
      work,
    );
    if (seen.requests === 0) throw new Error("No request was sent.");
    return seen.failures;
  }
}

export function errorsOf({ findings }) {
  return findings.filter(({ severity }) => severity === "error");
}

/** A release as Helm stores it. The cluster would refuse to install it today. */
export function storedRelease(name, { manifest, kubeVersion }) {
  const chart = { metadata: { name, version: "1.0.0", kubeVersion } };
  const record = { name, namespace: "default", version: 1, info: { status: "deployed" }, chart, manifest };
  return {
    apiVersion: "v1",
    kind: "Secret",
    type: "helm.sh/release.v1",
    metadata: {
      name: `sh.helm.release.v1.${name}.v1`,
      namespace: "default",
      labels: { owner: "helm", name, status: "deployed", version: "1" },
    },
    stringData: { release: gzipSync(JSON.stringify(record)).toString("base64") },
  };
}
