import type { Agent } from "node:http";
import type { AgentOptions } from "node:https";
import type { Variables } from "../environment.ts";
import { proxyAgent, proxyFor } from "../network/proxy.ts";
import { defaultAuthorities, readBundle } from "../network/trust.ts";
import { SECOND } from "../wait.ts";

/** The options of the SDK's request handler. */
export interface HttpOptions {
  connectionTimeout: number;
  requestTimeout: number;
  throwOnRequestTimeout: boolean;
  httpAgent?: Agent;
  httpsAgent?: Agent | AgentOptions;
}

/** The proxy and the CAs that the AWS CLI would use. Without `endpoint`, the proxy is chosen for each request. */
export async function httpOptions(variables: Variables, endpoint?: string): Promise<HttpOptions> {
  const timeouts = { connectionTimeout: 15 * SECOND, requestTimeout: 120 * SECOND, throwOnRequestTimeout: true };
  const ca = endpoint?.startsWith("http:") ? undefined : await authorities(variables);
  const isProxied = (url: string): boolean => proxyFor(url, variables, "aws") !== undefined;
  const agent = async (protocol: string): Promise<Agent | undefined> => {
    if (endpoint && !(endpoint.startsWith(protocol) && isProxied(endpoint))) return undefined;
    const proxy = proxyFor(`${protocol}//amazonaws.com`, { ...variables, no_proxy: "" }, "aws");
    return proxy && proxyAgent(proxy, protocol, { ca }, isProxied);
  };
  return { ...timeouts, httpAgent: await agent("http:"), httpsAgent: (await agent("https:")) ?? { ca } };
}

/** A bundle replaces the usual CAs. The AWS CLI ignores `SSL_CERT_FILE`, but OpenTofu does not, and we must get as far. */
async function authorities(variables: Variables): Promise<string | string[] | undefined> {
  const { AWS_CA_BUNDLE, REQUESTS_CA_BUNDLE, AWS_PROFILE } = variables;
  if (AWS_CA_BUNDLE) return readBundle(AWS_CA_BUNDLE, "AWS_CA_BUNDLE");
  const { parseKnownFiles } = await import("@smithy/core/config");
  const files = { filepath: variables.AWS_SHARED_CREDENTIALS_FILE, configFilepath: variables.AWS_CONFIG_FILE };
  const bundle = (await parseKnownFiles(files))[AWS_PROFILE || "default"]?.ca_bundle;
  if (bundle) return readBundle(bundle, "the AWS profile's ca_bundle");
  if (REQUESTS_CA_BUNDLE) return readBundle(REQUESTS_CA_BUNDLE, "REQUESTS_CA_BUNDLE");
  return variables.SSL_CERT_FILE || variables.SSL_CERT_DIR ? defaultAuthorities(variables) : undefined;
}
