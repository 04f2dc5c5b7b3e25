import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { ACCESS_HOST, type ClusterCredentials, kubeconfigText } from "./credentials.ts";
import { httpListener, readReview, secureContextOf, secured, sendJson } from "./pod-servers.ts";
import type { AccessRequest, ClusterOptions } from "./simulated-cluster.ts";

/** Writes the API server's two webhook configurations, and returns the handler of its connections to `ACCESS_HOST`. */
export async function accessWebhooks(
  options: ClusterOptions,
  { authority, serving }: ClusterCredentials,
): Promise<(socket: Duplex) => void> {
  for (const name of ["authenticate", "authorize"]) {
    const config = kubeconfigText(name, `https://${ACCESS_HOST}/${name}`, authority.certificate, serving);
    await writeFile(join(options.dir, `${name}.kubeconfig`), config, { mode: 0o600 });
  }
  const serve = httpListener<ClusterOptions>(async (request, response) => {
    if (request.url?.startsWith("/authenticate")) {
      const { spec } = await readReview<{ spec: { token: string } }>(request);
      const user = await options.authenticate?.(spec.token);
      const status = { authenticated: user !== undefined, user };
      sendJson(response, 200, { apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", status });
    } else {
      const { spec } = await readReview<{ spec: AccessRequest }>(request);
      const status = { allowed: (await options.authorize?.(spec)) ?? false };
      sendJson(response, 200, { apiVersion: "authorization.k8s.io/v1", kind: "SubjectAccessReview", status });
    }
  });
  const context = secureContextOf(serving);
  return (socket) => serve(secured(socket, context), options);
}
