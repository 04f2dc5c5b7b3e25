import ipaddr from "ipaddr.js";
import { ensure } from "../collections/maps.ts";
import { SlipwayError } from "../diagnostics/error.ts";
import { quoted } from "../diagnostics/words.ts";

/** What a proxy can see of a request when it chooses a route. */
export interface RouteRequest {
  protocol: "http" | "https";
  /** Lower case, without the port. */
  host: string;
  port: number;
  /** As sent, still percent-encoded. */
  path: string;
  /** Without the `?`. */
  query: string;
  method: string;
  /** By lower-case name. */
  headers: ReadonlyMap<string, readonly string[]>;
  sourceIp?: string | undefined;
}

export function hostWithoutPort(header: string): string {
  return header.replace(/:\d*$/, "").toLowerCase();
}

/** A request as a user gives it. */
export interface AskedRequest {
  /** Without a scheme it is taken as `http`. */
  url: string;
  /** Each as `Name: value`. */
  headers?: readonly string[] | undefined;
  method?: string | undefined;
  sourceIp?: string | undefined;
}

export function parseRequest({ url: text, headers: lines = [], method = "GET", sourceIp }: AskedRequest): RouteRequest {
  const whole = /^[a-z][\w+.-]*:\/\//i.test(text) ? text : `http://${text.startsWith("/") ? "localhost" : ""}${text}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new SlipwayError(`${quoted(text)} is not an HTTP URL.`, {
      fix: "Write it like https://shop.example.com/api.",
    });
  }
  if (sourceIp !== undefined && !ipaddr.isValid(sourceIp)) {
    throw new SlipwayError(`${quoted(sourceIp)} is not an IP address.`, { fix: "Write it like 203.0.113.7." });
  }
  const headers = new Map<string, string[]>();
  for (const line of lines) {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):(.*)$/.exec(line) ?? [];
    if (!name) throw new SlipwayError(`${quoted(line)} is not a header.`, { fix: "Write it like 'X-Canary: always'." });
    ensure(headers, name.toLowerCase(), () => []).push(value.trim());
  }
  const protocol = url.protocol === "https:" ? "https" : "http";
  return {
    protocol,
    host: hostWithoutPort(headers.get("host")?.[0] ?? url.hostname),
    port: Number(url.port) || (protocol === "https" ? 443 : 80),
    path: url.pathname,
    query: url.search.slice(1),
    method: method.toUpperCase(),
    headers,
    sourceIp,
  };
}

export function requestUrl({ protocol, host, path, query }: Omit<RouteRequest, "headers">): string {
  return `${protocol}://${host}${path}${query && `?${query}`}`;
}
