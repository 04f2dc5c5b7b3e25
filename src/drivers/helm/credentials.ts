import type { Variables } from "../environment.ts";
import type { Kubeconfig } from "../kubernetes/kubeconfig-file.ts";

const VARIABLE = "SLIPWAY_CLUSTER_CREDENTIAL";
const API_VERSION = "client.authentication.k8s.io/v1";

/**
 * Helm reads a kubeconfig only from a file, which `kill -9` would leave behind. So the user's token and key move to a
 * variable, and the file names a credential plugin that prints it.
 */
export function splitCredentials(config: Kubeconfig): { config: Kubeconfig; variables: Variables } {
  const [{ name, user } = { name: "", user: {} }] = config.users;
  const { token, "client-certificate-data": certificate, "client-key-data": key, ...rest } = user;
  if (!token && !key) return { config, variables: {} };
  const status = { token, clientCertificateData: decoded(certificate), clientKeyData: decoded(key) };
  const exec = {
    apiVersion: API_VERSION,
    command: "/bin/sh",
    args: ["-c", `printf %s "$${VARIABLE}"`],
    interactiveMode: "Never",
  };
  return {
    config: { ...config, users: [{ name, user: { ...rest, exec } }] },
    variables: { [VARIABLE]: JSON.stringify({ apiVersion: API_VERSION, kind: "ExecCredential", status }) },
  };
}

function decoded(data: unknown): string | undefined {
  return typeof data === "string" ? Buffer.from(data, "base64").toString() : undefined;
}
