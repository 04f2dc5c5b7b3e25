import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { eventually } from "./bare-eks.ts";
import { DEPARTURES, departures } from "./conformance.ts";
import { get } from "./http.ts";
import { deployment, namespace, service } from "./ingresses.ts";

/** Deploys a feature's backends and Ingress, and expects its scenarios to pass but for the known departures. */
export async function conform(sandbox, controller, name, feature, { ca, extra = [] } = {}) {
  const { ingress, services, replicas, exposed, tls } = feature;
  const space = ingress.metadata.namespace;
  const key = `${space}/${ingress.metadata.name}`;
  const ports = [{ name: "http", port: 8080 }];
  const backends = services.flatMap((one) => [
    deployment(`${space}/${one}`, { replicas }),
    service(`${space}/${one}`, { ports }),
  ]);
  await sandbox.apply(namespace(space), ...backends, ...extra);
  if (!exposed) return sandbox.tryApply(ingress);
  await sandbox.apply(ingress);
  // Traefik 3.7.1 serves an Ingress without rules, but writes no address into it.
  const [kind, exposing] =
    controller === "traefik" && !ingress.spec.rules ? ["service", "traefik/traefik"] : ["ingress", key];
  const urls = { "http:": await sandbox.urlOf(kind, exposing), "https:": await sandbox.urlOf(kind, exposing, "https") };
  const trusted = tls && (ca ?? readFileSync((await sandbox.variables()).SLIPWAY_SANDBOX_CA));
  const send = async (method, { protocol, host, pathname }) => {
    const headers = { "user-agent": "Go-http-client/1.1" };
    // `get` checks the certificate against the host, and fails if it does not fit.
    const { json = {}, ...answer } = await get(urls[protocol] + pathname, { method, host, headers, ca: trusted });
    const seen = {
      service: json.workload,
      pod: json.pod,
      method: json.method,
      path: json.path,
      received: json.headers,
    };
    return { ...answer, ...seen, verified: protocol === "https:" ? host : undefined };
  };
  const known = DEPARTURES[controller][name] ?? [];
  await eventually(async () => expect(await departures(feature, send, { wire: true })).toEqual(known));
  return undefined;
}
