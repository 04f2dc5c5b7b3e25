import type { Duplex } from "node:stream";
import type { KeyPair } from "../certificates/authority.ts";
import type { Kubelet } from "./kubelet.ts";
import { httpListener, secureContextOf, secured } from "./pod-servers.ts";

/** What the API server asks of a node: the logs behind `kubectl logs`. Returns the handler of its connections. */
export function kubeletApi(kubelet: Kubelet, serving: KeyPair): (socket: Duplex) => void {
  const serve = httpListener<Kubelet>((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "/", "https://node");
    const [, action, namespace, name] = pathname.split("/");
    if (action !== "containerLogs") {
      response.writeHead(400).end("Pods in the sandbox are simulated: there is no container to enter or forward to.");
      return;
    }
    const pod = kubelet
      .pods()
      .find(({ object: { metadata } }) => metadata.namespace === namespace && metadata.name === name);
    if (!pod?.log.length) {
      response.writeHead(400).end(`container in pod "${name}" is waiting to start`);
      return;
    }
    const count = Number(searchParams.get("tailLines") ?? pod.log.length);
    const lines = pod.log.slice(Math.max(pod.log.length - count, 0));
    const stamped = searchParams.get("timestamps") === "true";
    response.writeHead(200, { "content-type": "text/plain" });
    response.end(lines.map(({ at, text }) => `${stamped ? `${at} ` : ""}${text}\n`).join(""));
  });
  const context = secureContextOf(serving);
  return (socket) => serve(secured(socket, context), kubelet);
}
