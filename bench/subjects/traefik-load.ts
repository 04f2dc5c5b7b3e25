import { readFileSync } from "node:fs";
import { Agent as HttpAgent, request as httpRequest } from "node:http";
import { Agent as HttpsAgent, request as httpsRequest } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "../../test/support/sandbox.ts";
import type { Figure } from "../measure.ts";

const HOSTS = Array.from({ length: 100 }, (_, index) => `host${index}.example.com`);
const PLAIN_HOST = "plain.example.com";
const CLIENTS = 8;

const SPEC = {
  slipway: 1,
  name: "load",
  kubernetes: "1.34",
  existing: { context: "load" },
  ingress: { acme: { email: "ops@example.com" } },
  apps: {
    web: {
      image: "ghcr.io/example/web:1",
      port: 80,
      routes: [{ host: PLAIN_HOST }, ...HOSTS.map((host) => ({ host, tls: "auto" }))],
    },
  },
};

/** Keeps a few clients busy on kept-alive connections, with no retry, until `work` ends. */
async function load(url: string, hosts: string[], ca: Buffer | undefined, work: () => Promise<unknown>) {
  const agent = ca ? new HttpsAgent({ keepAlive: true, ca }) : new HttpAgent({ keepAlive: true });
  const send = (host: string) =>
    new Promise<number | undefined>((resolve) => {
      const options = { agent, servername: host, headers: { host }, signal: AbortSignal.timeout(30_000) };
      (ca ? httpsRequest : httpRequest)(url, options, (response) =>
        response.resume().on("end", () => resolve(response.statusCode)),
      )
        .on("error", () => resolve(undefined))
        .end();
    });
  const times: number[] = [];
  let failed = 0;
  let turn = 0;
  let running = true;
  const started = performance.now();
  const clients = Array.from({ length: CLIENTS }, async () => {
    while (running) {
      const sent = performance.now();
      if ((await send(hosts[turn++ % hosts.length])) !== 200) failed++;
      times.push(performance.now() - sent);
    }
  });
  await work().finally(() => {
    running = false;
  });
  await Promise.all(clients);
  agent.destroy();
  const rate = Math.round(times.length / ((performance.now() - started) / 1000));
  const p99 = times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)];
  return { failed, text: `${failed} of ${times.length} failed; ${rate} requests a second, p99 ${p99.toFixed(0)} ms` };
}

export async function measure(): Promise<Figure[]> {
  const box = new Sandbox(JSON.stringify(SPEC));
  try {
    await box.run("up --yes");
    const [{ url, httpsUrl }] = (await box.json("status")).endpoints;
    const ca = readFileSync((await box.variables()).SLIPWAY_SANDBOX_CA);
    const plain = await load(url, [PLAIN_HOST], undefined, () => sleep(10_000));
    box.set({ "apps.web.image": "ghcr.io/example/web:2" });
    // The old pods stop ten seconds after the rollout, which is when a request could be lost.
    const secure = await load(httpsUrl, HOSTS, ca, () => box.run("up --yes").then(() => sleep(12_000)));
    const method = `${CLIENTS} concurrent clients in the sandbox, one run`;
    return [
      {
        what: "Traefik, 100 hosts with TLS, during a rollout",
        measured: secure.text,
        method,
      },
      { what: "Traefik, one host without TLS", measured: plain.text, method },
    ];
  } finally {
    await box.stop();
  }
}
