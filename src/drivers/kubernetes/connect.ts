import type { OutgoingHttpHeaders } from "node:http";
import type { Agent } from "node:https";
import { SlipwayError } from "../../diagnostics/error.ts";
import { isMapping } from "../../spec/written.ts";
import type { Variables } from "../environment.ts";
import { run } from "../processes/run.ts";
import { MINUTE } from "../wait.ts";
import type { Connection } from "./connection.ts";
import { readText } from "./contexts.ts";
import type { Kubeconfig } from "./kubeconfig-file.ts";

type Fields = Record<string, unknown>;

interface ExecCredential {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** A plugin may send the user to a browser. */
const PLUGIN_TIMEOUT = 5 * MINUTE;

/** Connects as kubectl would. The client library's own way would give a credential plugin this process's variables. */
export async function connectKubeconfig(
  config: Kubeconfig,
  variables: Variables,
  signal?: AbortSignal,
): Promise<Connection> {
  const cluster = config.clusters[0]?.cluster ?? {};
  const user = config.users[0]?.user ?? {};
  const plugin = isMapping(user.exec) ? credentialPlugin(user.exec, cluster, variables, signal) : undefined;
  const first = await plugin?.();
  const tls = {
    ca: pem(cluster, "certificate-authority"),
    cert: first?.clientCertificateData ?? pem(user, "client-certificate"),
    key: first?.clientKeyData ?? pem(user, "client-key"),
    ...(typeof cluster["tls-server-name"] === "string" && { servername: cluster["tls-server-name"] }),
    rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
  };
  const server = String(cluster.server);
  const proxy = cluster["proxy-url"];
  const headers = async (): Promise<OutgoingHttpHeaders> => {
    const token = (await plugin?.())?.token ?? storedToken(user);
    const basic = user.username
      ? `Basic ${Buffer.from(`${user.username}:${user.password}`).toString("base64")}`
      : undefined;
    const authorization = token ? `Bearer ${token}` : basic;
    return {
      ...(authorization && { authorization }),
      ...(typeof user.as === "string" && { "impersonate-user": user.as }),
      ...(typeof user["as-uid"] === "string" && { "impersonate-uid": user["as-uid"] }),
      ...(Array.isArray(user["as-groups"]) && { "impersonate-group": user["as-groups"].map(String) }),
    };
  };
  return { server, tls, headers, ...(typeof proxy === "string" && { agent: await proxyAgent(server, proxy, tls) }) };
}

function pem(fields: Fields, key: string): string | undefined {
  const [inline, file] = [fields[`${key}-data`], fields[key]];
  if (typeof inline === "string") return Buffer.from(inline, "base64").toString();
  return typeof file === "string" ? readText(file) : undefined;
}

function storedToken({ token, tokenFile, "auth-provider": provider }: Fields): unknown {
  if (typeof tokenFile === "string") return readText(tokenFile).trim();
  return token ?? (isMapping(provider) && isMapping(provider.config) ? provider.config["id-token"] : undefined);
}

/** Runs the plugin again shortly before its credential ends. */
function credentialPlugin(
  exec: Fields,
  cluster: Fields,
  variables: Variables,
  signal: AbortSignal | undefined,
): () => Promise<ExecCredential> {
  const env = (Array.isArray(exec.env) ? exec.env.filter(isMapping) : []).map(({ name, value }) => [
    name,
    String(value),
  ]);
  const info = {
    apiVersion: exec.apiVersion,
    kind: "ExecCredential",
    spec: { interactive: false, ...(exec.provideClusterInfo === true && { cluster }) },
  };
  const options = {
    variables: { ...variables, ...Object.fromEntries(env), KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    timeoutMs: PLUGIN_TIMEOUT,
    signal,
  };
  const fetch = async (): Promise<ExecCredential> => {
    const { stdout } = await run(String(exec.command), Array.isArray(exec.args) ? exec.args.map(String) : [], options);
    try {
      return { ...JSON.parse(stdout).status };
    } catch {
      throw new SlipwayError(`The kubeconfig's credential plugin ${exec.command} did not print a credential.`, {
        fix: "See that kubectl works with this context.",
      });
    }
  };
  let current: Promise<ExecCredential> | undefined;
  let renewAt = Number.POSITIVE_INFINITY;
  return (): Promise<ExecCredential> => {
    if (current && Date.now() < renewAt) return current;
    renewAt = Number.POSITIVE_INFINITY;
    current = fetch().then((credential) => {
      const left = Date.parse(credential.expirationTimestamp ?? "") - Date.now();
      if (!Number.isNaN(left)) renewAt = Date.now() + Math.max(left - MINUTE, left / 2);
      return credential;
    });
    // A failure is not kept: the next request runs the plugin again.
    current.catch(() => {
      current = undefined;
    });
    return current;
  };
}

async function proxyAgent(server: string, proxyUrl: string, tls: Connection["tls"]): Promise<Agent> {
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "cluster", server, proxyUrl, skipTLSVerify: !tls.rejectUnauthorized },
    { name: "user" },
  );
  const options: Connection["tls"] & { agent?: Agent } = { ...tls };
  await config.applyToHTTPSOptions(options);
  if (!options.agent) throw new SlipwayError(`The kubeconfig's proxy ${proxyUrl} cannot be used.`);
  return options.agent;
}
