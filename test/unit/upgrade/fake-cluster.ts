import { PassThrough } from "node:stream";
import { setImmediate } from "node:timers/promises";

const READY = [{ type: "Ready", status: "True" }];

/** Time passes only while the code under test sleeps. */
export class FakeClock {
  time = 0;
  timers = [];

  now = () => this.time;

  sleep = async (ms, signal) => {
    this.time += ms;
    const due = this.timers.filter(({ at }) => at <= this.time);
    this.timers = this.timers.filter((timer) => !due.includes(timer));
    for (const { action } of due) action();
    // Lets the watches deliver their events.
    await setImmediate();
    signal?.throwIfAborted();
  };

  after(ms, action) {
    this.timers.push({ at: this.time + ms, action });
  }
}

/**
 * An in-memory API server behind KubeClient's methods, with just enough of a scheduler to replace evicted pods.
 * test/programs/nodes checks the drain and the gate against a real one.
 */
export class FakeCluster {
  clock = new FakeClock();
  /** What happened, in order. */
  log = [];
  events = [];
  objects = [];
  /** The names of the workloads whose evictions are refused. */
  blocked = new Set();
  /** Called for a pod that fits on no node. */
  onUnschedulable = () => {};
  #watches = [];
  #serial = 0;
  #stop = new AbortController();

  context = {
    signal: this.#stop.signal,
    clock: this.clock,
    retryCommand: "the-command",
    emit: (event) => this.events.push(event),
  };

  client = {
    list: async (kind, options) => this.list(kind.kind, options?.labelSelector),
    get: async (kind, { name }) => this.find(kind.kind, name),
    snapshot: async (kind, { labelSelector }) => ({
      items: this.list(kind.kind, labelSelector),
      resourceVersion: String(this.#serial),
    }),
    path: async ({ kind }) => kind,
    transport: { open: async (request) => this.#watch(request) },
    apply: async (object) => {
      this.log.push(`apply ${object.kind}`);
      this.update(object.kind, object.metadata.name, { spec: object.spec });
    },
    patch: async ({ kind }, { name }, patch) => {
      this.log.push(`${patchName(patch)} ${name}`);
      this.update(kind, name, patch);
    },
    delete: async ({ kind }, { name }) => {
      this.log.push(`delete ${name}`);
      this.update(kind, name, { metadata: { deletionTimestamp: "now" } });
      this.clock.after(20_000, () => this.remove(kind, name));
    },
    evict: async ({ name }) => {
      const { metadata, spec } = this.find("Pod", name);
      const workload = metadata.ownerReferences[0].name;
      if (this.blocked.has(workload)) return "blocked";
      this.log.push(`evict ${workload} from ${spec.nodeName}`);
      this.remove("Pod", name);
      this.clock.after(1000, () => this.#schedule(workload));
      return "evicted";
    },
  };

  connection = { client: this.client };

  abort() {
    this.#stop.abort();
  }

  list(kind, selector) {
    return this.objects.filter((object) => object.kind === kind && matches(object, selector));
  }

  find(kind, name) {
    return this.list(kind).find(({ metadata }) => metadata.name === name);
  }

  add(object) {
    const resourceVersion = String(++this.#serial);
    const stored = merge(object, { metadata: { uid: object.metadata.uid ?? object.metadata.name, resourceVersion } });
    this.objects = [...this.objects.filter((other) => other !== this.find(object.kind, object.metadata.name)), stored];
    this.#notify("MODIFIED", stored);
  }

  update(kind, name, patch) {
    this.add(merge(this.find(kind, name), patch));
  }

  remove(kind, name) {
    const object = this.find(kind, name);
    this.objects = this.objects.filter((other) => other !== object);
    if (object) this.#notify("DELETED", object);
  }

  /** Its instance is `i-NAME`. */
  addNode(name, labels, kubeletVersion = "v1.33.0") {
    this.add({
      kind: "Node",
      metadata: { name, labels },
      spec: { providerID: `aws:///zone/i-${name}` },
      status: { conditions: READY, nodeInfo: { kubeletVersion } },
    });
  }

  /** Adds the node after a minute. */
  launch(name, labels) {
    this.clock.after(60_000, () => {
      this.log.push(`join ${name}`);
      this.addNode(name, labels);
    });
  }

  /** A ReplicaSet with one pod on each of these nodes. */
  addWorkload(name, nodes) {
    this.add({ kind: "ReplicaSet", metadata: { name, namespace: "default" }, spec: { replicas: nodes.length } });
    for (const node of nodes) this.#addPod(name, node);
  }

  /** A Deployment of one pod, as the health gate sees it. */
  setHealthy(name, healthy) {
    const pods = Number(healthy);
    this.add({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name, namespace: "default" },
      spec: { replicas: 1, selector: { matchLabels: { app: name } }, template: { spec: { containers: [] } } },
      status: { replicas: 1, updatedReplicas: 1, readyReplicas: pods, availableReplicas: pods },
    });
  }

  nodesOfPods() {
    return this.list("Pod").map(({ spec }) => spec.nodeName);
  }

  #schedule(workload) {
    const load = ({ metadata }) => this.nodesOfPods().filter((name) => name === metadata.name).length;
    const [node] = this.list("Node")
      .filter(({ spec }) => !spec.unschedulable)
      .sort((a, b) => load(a) - load(b));
    if (node) return this.#addPod(workload, node.metadata.name);
    this.onUnschedulable();
    this.clock.after(90_000, () => this.#schedule(workload));
  }

  #addPod(workload, nodeName) {
    const ownerReferences = [{ kind: "ReplicaSet", name: workload, uid: workload, controller: true }];
    this.add({
      kind: "Pod",
      metadata: { name: `${workload}-${this.#serial}`, namespace: "default", ownerReferences },
      spec: { nodeName, containers: [] },
      status: { phase: "Running", conditions: READY },
    });
  }

  #watch({ path: kind, query, signal }) {
    const stream = new PassThrough();
    const send = (type, object) => {
      if (object.kind === kind && matches(object, query.labelSelector) && !signal.aborted)
        stream.write(`${JSON.stringify({ type, object })}\n`);
    };
    for (const object of this.objects) send("MODIFIED", object);
    this.#watches.push(send);
    signal.addEventListener("abort", () => stream.end());
    return stream;
  }

  #notify(type, object) {
    for (const send of this.#watches) send(type, object);
  }
}

function matches({ metadata: { labels = {} } }, selector = "") {
  return selector
    .split(",")
    .filter(Boolean)
    .map((term) => term.split("="))
    .every(([key, value]) => (value === undefined ? key in labels : labels[key] === value));
}

/** A JSON merge patch. */
function merge(target, patch) {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merge(result[key], value);
  }
  return result;
}

function patchName({ metadata, spec }) {
  if (spec && "unschedulable" in spec) return spec.unschedulable ? "cordon" : "uncordon";
  const scaleDownDisabled = metadata?.annotations?.["cluster-autoscaler.kubernetes.io/scale-down-disabled"];
  if (scaleDownDisabled !== undefined) return scaleDownDisabled ? "disable scale-down" : "enable scale-down";
  return metadata?.labels?.["node.kubernetes.io/exclude-from-external-load-balancers"] ? "deregister" : "patch";
}
