import { messageOf } from "../../diagnostics/error.ts";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import type { Informer } from "../../drivers/kubernetes/informer.ts";
import { NODES, PODS } from "../../drivers/kubernetes/kinds.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import type { Pod } from "../../kubernetes/objects.ts";
import { AddressBook } from "./addresses.ts";
import { Machine } from "./machine.ts";
import type { Sources } from "./pods/obstacles.ts";
import { type PodHost, SimulatedPod } from "./pods/simulated-pod.ts";
import type { LoopOwner } from "./reconcile.ts";
import type { NodeOptions, PodProgram, PodState } from "./simulated-cluster.ts";

export interface KubeletOptions extends LoopOwner {
  client: KubeClient;
  pods: Informer<Pod>;
  sources: Sources;
  isCni?: ((pod: Pod) => boolean) | undefined;
}

/** The kubelets of all of a cluster's nodes in one, fed by one watch. */
export class Kubelet {
  readonly #options: KubeletOptions;
  readonly #host: PodHost;
  readonly #machines = new Map<string, Machine>();
  readonly #byUid = new Map<string | undefined, SimulatedPod>();
  /** Those that run and have an address of their own. */
  readonly #byAddress = new Map<string | undefined, SimulatedPod>();
  readonly #programs: PodProgram[] = [];
  readonly #listeners = new Set<(pod: Pod, state: PodState) => void>();

  constructor(options: KubeletOptions) {
    this.#options = options;
    this.#host = {
      ...options,
      addresses: new AddressBook(),
      programFor: (pod) => this.#programs.find((program) => program.matches(pod)),
      announce: (pod, state) => this.#announce(pod, state),
    };
    options.pods.onChange((current, previous) => {
      if (previous && previous.metadata.uid !== current?.metadata.uid) this.#forget(previous);
      if (current) this.#see(current);
    });
    options.signal.addEventListener("abort", () => {
      for (const pod of this.#byUid.values()) pod.kill();
    });
  }

  async addNode(node: NodeOptions): Promise<void> {
    const { client, isCni, pods } = this.#options;
    if (this.#machines.has(node.name)) return;
    const machine = new Machine(node, !isCni, client, this.#options);
    this.#machines.set(node.name, machine);
    this.#host.addresses.reserve(node.address);
    try {
      await machine.register();
    } catch (error) {
      this.#machines.delete(node.name);
      throw error;
    }
    for (const pod of pods.list()) if (pod.spec?.nodeName === node.name) this.#see(pod);
  }

  async removeNode(name: string): Promise<void> {
    const { client } = this.#options;
    const machine = this.#machines.get(name);
    this.#machines.delete(name);
    machine?.switchOff();
    for (const pod of this.#byUid.values()) if (pod.machine === machine) this.#forget(pod.object);
    if (machine) this.#host.addresses.release(machine.options.address);
    await client.delete(NODES, { name });
    // The controller manager would do the same, a minute later.
    const orphans = await client.list(PODS, { fieldSelector: `spec.nodeName=${name}`, metadataOnly: true });
    const deletions = orphans.map(({ metadata }) =>
      client
        .delete(PODS, metadata, { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } })
        .catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
        }),
    );
    await Promise.all(deletions);
  }

  addProgram(program: PodProgram): void {
    this.#programs.push(program);
  }

  onPodState(listener: (pod: Pod, state: PodState) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  pods(): SimulatedPod[] {
    return [...this.#byUid.values()];
  }

  podOf({ metadata }: Pod): SimulatedPod | undefined {
    return this.#byUid.get(metadata.uid);
  }

  podAt(address: string): SimulatedPod | undefined {
    return this.#byAddress.get(address);
  }

  machineAt(address: string): Machine | undefined {
    return [...this.#machines.values()].find(({ options }) => options.address === address);
  }

  #see(pod: Pod): void {
    const known = this.podOf(pod);
    const machine = this.#machines.get(pod.spec?.nodeName ?? "");
    if (known) known.update(pod);
    else if (machine) this.#byUid.set(pod.metadata.uid, new SimulatedPod(pod, machine, this.#host));
  }

  #forget(pod: Pod): void {
    this.podOf(pod)?.kill();
    this.#byUid.delete(pod.metadata.uid);
  }

  #announce(pod: SimulatedPod, state: PodState): void {
    const { isCni, log, signal } = this.#options;
    if (state === "started" && !pod.object.spec?.hostNetwork) this.#byAddress.set(pod.address, pod);
    if (state === "stopped") this.#byAddress.delete(pod.address);
    if (state === "ready" && isCni?.(pod.object)) pod.machine.networkCameUp();
    if (signal.aborted) return;
    for (const listener of this.#listeners) {
      try {
        listener(pod.object, state);
      } catch (error) {
        log(`a listener to pod ${pod.object.metadata.name} failed: ${messageOf(error)}`);
      }
    }
  }
}
