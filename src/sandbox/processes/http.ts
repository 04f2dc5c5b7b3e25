import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { MINUTE } from "../../drivers/wait.ts";
import { LOOPBACK, listenOnLoopback } from "./ports.ts";

/** Serves on a free loopback port, for as long as the daemon lives. Returns the URL. */
export async function serve(
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<string> {
  const server = createServer((request, response) => {
    handle(request, response).catch(() => response.destroy());
  });
  // Clients must be the ones to close an idle connection, or a request could be sent on one that is closing.
  server.keepAliveTimeout = 10 * MINUTE;
  return `http://${LOOPBACK}:${await listenOnLoopback(server)}`;
}
