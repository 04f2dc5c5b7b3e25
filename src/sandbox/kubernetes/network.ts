import { randomInt } from "node:crypto";
import type { Duplex } from "node:stream";
import type { Informer } from "../../drivers/kubernetes/informer.ts";
import type { EndpointSlice, Service } from "../../kubernetes/objects.ts";
import type { Kubelet } from "./kubelet.ts";
import { connectTo } from "./memory-socket.ts";
import { httpListener, sendJson } from "./pod-servers.ts";
import { KUBELET_PORT, type SimulatedNode } from "./simulated-node.ts";

export interface NetworkParts {
  kubelet: Kubelet;
  services: Informer<Service>;
  endpointSlices: Informer<EndpointSlice>;
  acceptKubeletApi(socket: Duplex): void;
}

interface Backend {
  address: string;
  port: number;
  nodeName: string | undefined;
  ready: boolean;
}

/** The cluster's network and its kube-proxy. Addresses are only names here: nothing is ever dialled. */
export class Network {
  readonly #parts: NetworkParts;
  readonly #answerHealthCheck = httpListener<() => number>((_request, response, count) => {
    const localEndpoints = count();
    sendJson(response, localEndpoints > 0 ? 200 : 503, { localEndpoints });
  });

  constructor(parts: NetworkParts) {
    this.#parts = parts;
  }

  connect(address: string, port: number): Duplex | undefined {
    const { kubelet, services } = this.#parts;
    const direct = kubelet.podAt(address)?.connect(port);
    if (direct) return direct;
    const node = kubelet.nodeAt(address);
    if (node) return this.#connectToNode(node, port);
    const service = services.list().find(({ spec }) => spec?.clusterIP === address);
    const servicePort = service?.spec?.ports?.find((candidate) => candidate.port === port);
    return service && servicePort && this.#connectToAny(this.#backends(service, servicePort.name));
  }

  #connectToNode(node: SimulatedNode, port: number): Duplex | undefined {
    if (port === KUBELET_PORT) return connectTo(this.#parts.acceptKubeletApi);
    const isLocal = ({ nodeName }: Backend): boolean => nodeName === node.options.name;
    for (const service of this.#parts.services.list()) {
      const { ports = [], healthCheckNodePort, externalTrafficPolicy } = service.spec ?? {};
      if (healthCheckNodePort === port) {
        const count = (): number =>
          this.#backends(service, ports[0]?.name).filter((backend) => backend.ready && isLocal(backend)).length;
        return connectTo((socket) => this.#answerHealthCheck(socket, count));
      }
      const servicePort = ports.find(({ nodePort }) => nodePort === port);
      if (!servicePort) continue;
      const backends = this.#backends(service, servicePort.name);
      return this.#connectToAny(externalTrafficPolicy === "Local" ? backends.filter(isLocal) : backends);
    }
    return this.#connectToHostPod(node, port);
  }

  #connectToHostPod(node: SimulatedNode | undefined, port: number): Duplex | undefined {
    for (const pod of this.#parts.kubelet.pods()) {
      const connection = pod.node === node && pod.object.spec?.hostNetwork ? pod.connect(port) : undefined;
      if (connection) return connection;
    }
    return undefined;
  }

  /** As kube-proxy does, this falls back on pods that still serve while they terminate when none is ready. */
  #connectToAny(backends: Backend[]): Duplex | undefined {
    const { kubelet } = this.#parts;
    const ready = backends.filter((backend) => backend.ready);
    const choices = ready.length > 0 ? ready : backends;
    const chosen = choices[randomInt(Math.max(choices.length, 1))];
    if (!chosen) return undefined;
    const pod = kubelet.podAt(chosen.address);
    return pod ? pod.connect(chosen.port) : this.#connectToHostPod(kubelet.nodeAt(chosen.address), chosen.port);
  }

  #backends({ metadata: { name, namespace } }: Service, portName: string | undefined): Backend[] {
    const isOwn = ({ metadata }: EndpointSlice): boolean =>
      metadata.namespace === namespace && metadata.labels?.["kubernetes.io/service-name"] === name;
    return this.#parts.endpointSlices
      .list()
      .filter(isOwn)
      .flatMap(({ ports, endpoints }) => {
        const port = ports?.find((candidate) => (candidate.name ?? "") === (portName ?? ""))?.port;
        return (endpoints ?? []).flatMap(({ addresses: [address], conditions, nodeName }): Backend[] => {
          const ready = conditions?.ready !== false;
          return port && address && (ready || conditions?.serving) ? [{ address, port, nodeName, ready }] : [];
        });
      });
  }
}
