import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SlipwayError } from "../../diagnostics/error.ts";
import { tryFileLock } from "../../drivers/processes/file-lock.ts";

export const LOOPBACK = "127.0.0.1";

export interface ReservedPort {
  port: number;
  release(): void;
}

/** Below the range from which systems number outgoing connections, so none takes a port while its program restarts. */
const RANGE = [20_000, 30_000] as const;
const ATTEMPTS = 200;
/**
 * Node accepts one connection in each turn of its event loop, so on a busy machine they queue. Past the end of the
 * queue, 511 by default, the system resets them or leaves them hanging. This is the most that Linux gives.
 */
const BACKLOG = 4096;

/** A free loopback port for another program to listen on. No other sandbox gets it until it is released or we die. */
export async function reservePort(): Promise<ReservedPort> {
  const locks = join(tmpdir(), `slipway-ports-${process.getuid?.() ?? "user"}`);
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(...RANGE);
    const lock = tryFileLock(join(locks, String(port)));
    if (!("release" in lock)) continue;
    if (await isFree(port)) return { port, release: lock.release };
    lock.release();
  }
  throw new SlipwayError(`Found no free port on ${LOOPBACK} between ${RANGE[0]} and ${RANGE[1]}.`);
}

/** Starts one of our own servers on a loopback port of the system's choice, and returns the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: BACKLOG }), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("A TCP server has no port.");
  return address.port;
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().on("error", () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}
