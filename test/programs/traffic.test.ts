import { createServer } from "node:http";
import { expect, test, vi } from "vitest";
import { sendTraffic } from "../../src/rehearsal/traffic.ts";
import { listenOnLoopback } from "../../src/sandbox/processes/ports.ts";

test("a route that does not answer gets no more than its share of open requests, and holds up no other", async () => {
  const held = [];
  let answered = 0;
  const server = createServer((request, response) => (request.url === "/stuck" ? held.push(response) : response.end()));
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const destinations = [{ url: `${url}/stuck` }, ...Array(2).fill({ url })];
  const stop = sendTraffic(destinations, 500, () => () => answered++);
  await vi.waitFor(() => expect(answered).toBeGreaterThan(200), { timeout: 60_000 });
  const stopped = stop();
  await vi.waitFor(() => expect(held).toHaveLength(84), { timeout: 60_000 });
  for (const response of held) response.end();
  expect(await stopped).toBeGreaterThan(0);
  server.close();
});
