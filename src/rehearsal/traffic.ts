import { request as httpRequest } from "node:http";
import { Agent, request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { codeOf, messageOf } from "../diagnostics/error.ts";
import { SECOND } from "../drivers/wait.ts";

const REQUEST_TIMEOUT = 30 * SECOND;
const TICK = 10;
/** More would overflow the queue of a listener that has fallen behind, and the resets would pass for the platform's. */
const MOST_OPEN = 250;

export interface Destination {
  url: string;
  /** The `Host` header and the TLS name. */
  host?: string | undefined;
  headers?: Record<string, string> | undefined;
}

export interface Answer {
  /** The status, or the system's name for what kept one from coming. */
  outcome: number | string;
  /** `namespace/name`, where a simulated pod answered. */
  workload?: string;
}

export function isFailure({ outcome }: Answer): boolean {
  return typeof outcome === "string" || outcome >= 400;
}

let secure: Agent | undefined;

/** One request on a connection of its own. It is never retried, and no redirect is followed. */
export function ask({ url, host, headers }: Destination): Promise<Answer> {
  // Certificates are stand-ins here, so they are not judged. The agent only remembers TLS sessions.
  secure ??= new Agent({ keepAlive: false, rejectUnauthorized: false });
  const options = {
    headers: { "user-agent": "slipway-rehearsal", ...headers, ...(host && { host }) },
    timeout: REQUEST_TIMEOUT,
  };
  return new Promise((resolve) => {
    const failed = (error: unknown): void => resolve({ outcome: codeOf(error) ?? messageOf(error) });
    const outgoing = url.startsWith("https:")
      ? httpsRequest(url, { ...options, agent: secure, servername: host })
      : httpRequest(url, { ...options, agent: false });
    outgoing.on("response", (response) => {
      text(response).then((body) => resolve({ outcome: response.statusCode ?? 0, workload: workloadIn(body) }), failed);
    });
    outgoing.on("timeout", () => outgoing.destroy(new Error("timeout"))).on("error", failed);
    outgoing.end();
  });
}

function workloadIn(body: string): string | undefined {
  try {
    const { namespace, workload }: { namespace?: string; workload?: string } = JSON.parse(body);
    return namespace && workload ? `${namespace}/${workload}` : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Asks the destinations in turn, at a steady rate. A destination with its share of unanswered requests misses its turn.
 * `onSend` returns what is to be told of that request's answer. Returns the way to stop, which resolves when the last
 * answer is in, with the number of turns that were missed.
 */
export function sendTraffic<T extends Destination>(
  destinations: readonly T[],
  perSecond: number,
  onSend: (destination: T) => (answer: Answer) => void,
): () => Promise<number> {
  const started = performance.now();
  const lanes = destinations.map((destination) => ({ destination, open: new Set<Promise<void>>() }));
  const share = Math.ceil(MOST_OPEN / lanes.length);
  let turns = 0;
  let slept = 0;
  let missed = 0;
  const timer = setInterval(() => {
    const due = ((performance.now() - started) / SECOND) * perSecond;
    // After this process has stood still, as on a laptop that slept, it catches up on one second at most.
    slept = Math.max(slept, Math.floor(due - turns - perSecond));
    for (; turns + slept < due; turns++) {
      const lane = lanes[turns % lanes.length];
      if (!lane) continue;
      if (lane.open.size >= share) {
        missed++;
        continue;
      }
      const asking: Promise<void> = ask(lane.destination)
        .then(onSend(lane.destination))
        .finally(() => lane.open.delete(asking));
      lane.open.add(asking);
    }
  }, TICK);
  return async () => {
    clearInterval(timer);
    await Promise.all(lanes.flatMap(({ open }) => [...open]));
    return lanes.length > 0 ? missed + slept : 0;
  };
}
