import { Agent } from "node:http";
import type { Duplex } from "node:stream";
import { connect as secure } from "node:tls";
import type { LoadBalancerOptions, TargetAddress } from "./options.ts";

export async function openConnection(
  options: LoadBalancerOptions,
  address: TargetAddress,
  protocol: string,
): Promise<Duplex> {
  const socket = await options.connect(address);
  if (!socket) throw new Error(`${address.id}:${address.port} refused the connection`);
  // A load balancer does not check its targets' certificates.
  return protocol === "HTTPS" || protocol === "TLS" ? secure({ socket, rejectUnauthorized: false }) : socket;
}

/** Carries HTTP over connections that `open` makes, so that no target's address is ever dialled. */
export function agentOver(open: () => Promise<Duplex>, keepAlive: boolean): Agent {
  const createConnection = (_: unknown, done: (error: Error | null, socket?: Duplex) => void): void => {
    open().then((socket) => done(null, socket), done);
  };
  return Object.assign(new Agent({ keepAlive }), { createConnection });
}
