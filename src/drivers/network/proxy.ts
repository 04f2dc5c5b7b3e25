import type { ClientRequest } from "node:http";
import type { AgentOptions } from "node:https";
import ipaddr from "ipaddr.js";
import type { ProxyAgent } from "proxy-agent";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { Variables } from "../environment.ts";
import { SECOND } from "../wait.ts";

/**
 * Whose reading of the proxy variables to follow. kubectl prefers the upper-case names, never proxies loopback, and
 * takes `.example.com` for the subdomains only. The AWS CLI does the opposite in all three.
 */
export type ProxyRules = "kubectl" | "aws";

const PROTOCOLS = ["http:", "https:", "socks5:", "socks5h:"];
const HANDSHAKE_TIMEOUT = 15 * SECOND;

/** The proxy that the variables give for a URL, if any. */
export function proxyFor(url: string, variables: Variables, rules: ProxyRules): URL | undefined {
  const target = new URL(url);
  const name = target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const read = (upper: string): string | undefined =>
    rules === "kubectl"
      ? variables[upper] || variables[upper.toLowerCase()]
      : (variables[upper.toLowerCase()] ?? variables[upper]);
  const proxy = read(name);
  const exempt = [...(read("NO_PROXY") ?? "").split(","), ...(rules === "kubectl" ? ["127.0.0.0/8", "::1"] : [])];
  if (!proxy || (rules === "kubectl" && target.hostname === "localhost")) return undefined;
  return exempt.some((entry) => matches(entry.trim().toLowerCase(), target, rules))
    ? undefined
    : parseProxy(proxy, name);
}

/** `source` names the setting in errors. The text itself may hold a password. */
export function parseProxy(text: string, source: string): URL {
  const full = text.includes("://") ? text : `http://${text}`;
  if (URL.canParse(full) && PROTOCOLS.includes(new URL(full).protocol)) return new URL(full);
  throw new SlipwayError(`${source} is not the URL of an HTTP, HTTPS or SOCKS 5 proxy.`, {
    fix: "Write it as http://HOST:PORT, with any user name and password percent-encoded.",
  });
}

/** An agent that sends the requests of one protocol through `proxy`, except those for which `isProxied` is false. */
export async function proxyAgent(
  proxy: URL,
  protocol: string,
  tls: AgentOptions,
  isProxied: (url: string) => boolean = () => true,
): Promise<ProxyAgent> {
  const { ProxyAgent } = await import("proxy-agent");
  // With `socks5`, Go leaves the host's name to the proxy. The library does so only with `socks5h`.
  const address = proxy.href.replace(/^socks5:/, "socks5h:");
  const getProxyForUrl = (url: string, request: ClientRequest): string => {
    // The library would pass the proxy's refusal off as the server's answer.
    request.once("proxyConnect", ({ statusCode = 200, statusText }) => {
      if (statusCode !== 200)
        request.destroy(new Error(`the proxy ${proxy.host} answered ${statusCode} ${statusText}`));
    });
    return isProxied(url) ? address : "";
  };
  // SOCKS has its own limit on the handshake, and would apply this one to a quiet watch as well.
  const timeout = proxy.protocol.startsWith("socks") ? undefined : HANDSHAKE_TIMEOUT;
  // Without a tunnel, the library addresses only a connection's first request to the proxy.
  return new ProxyAgent({ ...tls, keepAlive: protocol === "https:", timeout, getProxyForUrl });
}

/** One entry of NO_PROXY: `*`, a CIDR range, or an address or domain with an optional port. */
function matches(entry: string, target: URL, rules: ProxyRules): boolean {
  if (entry === "*") return true;
  const host = target.hostname.replace(/^\[|\]$/g, "");
  const address = ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, name = entry, port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;
  if (address) return ipaddr.isValid(name) && ipaddr.process(name).toString() === address.toString();
  const domain = name.replace(/^\*?\./, "");
  return domain !== "" && (host.endsWith(`.${domain}`) || (host === domain && (rules === "aws" || domain === name)));
}
