import { join } from "node:path";
import { parseDocument } from "yaml";
import { specFromText } from "../../src/drivers/files/spec-file.ts";
import { example, ROOT, succeeded, words } from "./folder.ts";
import { get } from "./http.ts";
import { Sandbox } from "./sandbox.ts";

export const VARIABLES = {
  AKS_NAME: "demo-aks",
  AKS_LOCATION: "East US",
  AKS_VERSION: "1.36",
  AKS_VM_SIZE: "Standard_D4s_v5",
  AKS_NODES: "2",
};

/** Edits that use every field of the `aks` section. */
export const EVERYTHING = {
  protect: true,
  tags: { team: "on" },
  "aks.tier": "free",
  "aks.endpoint": { publicCidrs: ["203.0.113.7/32"] },
  "aks.network": { cidr: "10.3.0.0/16", serviceCidr: "172.21.0.0/16", podCidr: "100.64.0.0/14", name: "hub" },
  "aks.management": { context: "minikube", namespace: "infra", crossplaneVersion: "2.4.0", providerVersion: "v2.8.0" },
  "aks.pools": {
    system: { size: { min: 2, max: 4 }, taints: [{ key: "CriticalAddonsOnly", value: "true" }], zones: [1, 2] },
    apps: { size: 3, disk: { sizeGb: 64 }, kubelet: { maxPods: 60 }, labels: { tier: "no" }, maxSurge: 1 },
    batch: { capacity: "spot", size: { min: 0, desired: 1, max: 9 }, taints: [{ key: "batch" }], zones: [] },
  },
  patches: { "KubernetesCluster/*": { spec: { forProvider: { azurePolicyEnabled: true } } } },
};

/** The AKS example with edits such as `{"aks.tier": "free"}`. An undefined value removes the key. */
export function aksSpec(edits = {}) {
  const document = parseDocument(example("4-aks.yaml"));
  for (const [path, value] of Object.entries(edits)) {
    if (value === undefined) document.deleteIn(path.split("."));
    else document.setIn(path.split("."), document.createNode(value));
  }
  return specFromText(join(ROOT, "examples/4-aks.yaml"), document.toString(), { variables: VARIABLES });
}

/** Puts the example and its files into a folder; its commands then need `ENV_FILE`. */
export function withAksExample(folder) {
  folder.write("slipway.yaml", example("4-aks.yaml"));
  for (const file of ["4-aks.creds.json", "4-aks.vars.sh"]) folder.write(file, example(file));
  return folder;
}

export const ENV_FILE = "--env-file 4-aks.vars.sh";
/** Whether AKS still offers an upgrade depends on the date, and no test may. */
export const ANY_DATE = "--allow aks-upgrade-unsupported";
export const SECRET = JSON.parse(example("4-aks.creds.json")).clientSecret;

/** The AKS example in a sandbox of its own. */
export class AksSandbox extends Sandbox {
  constructor() {
    super();
    withAksExample(this);
  }

  slipway(args, options = {}) {
    return super.slipway([...words(args), ...words(ENV_FILE)], options);
  }

  async route() {
    return { url: (await this.json("status")).endpoints[0].url, host: "hello.example.com" };
  }

  async hello() {
    const { url, host } = await this.route();
    return get(url, { host });
  }

  async azure() {
    return JSON.parse(succeeded(await this.slipway("sandbox azure list --json")).stdout);
  }

  /** Helm fills the usual cache before the providers' kinds exist, and kubectl would then not know `managed`. */
  get kubectl() {
    return `kubectl --context minikube --cache-dir ${this.path("kubectl-cache")}`;
  }

  management(args) {
    return this.toolJson(`${this.kubectl} ${args} -o json`);
  }

  async managed(plural) {
    return (await this.management(`get ${plural} -A`)).items;
  }

  /** Each node as `pool size minor`. */
  async nodes() {
    const { items } = await this.toolJson("kubectl --context demo-aks get nodes -o json");
    const line = ({ metadata: { labels }, status }) =>
      `${labels["slipway.dev/pool"]} ${labels["node.kubernetes.io/instance-type"]} ${/v\d+\.\d+/.exec(status.nodeInfo.kubeletVersion)}`;
    return items.map(line).sort();
  }
}
