import ipaddr from "ipaddr.js";
import { globMatches } from "../../collections/glob.ts";
import { regexFinds } from "../regex.ts";
import type { RouteRequest } from "../request.ts";
import type { AlbCondition, AlbRedirect } from "./table.ts";

/** Paths and methods are compared with their case; hosts, headers and queries without. */
export function conditionHolds(condition: AlbCondition, request: RouteRequest): boolean {
  switch (condition.field) {
    case "path-pattern":
      return condition.values.some((value) => (condition.regex ? regexFinds : globMatches)(value, request.path));
    case "host-header":
      return anyFits(condition, [request.host]);
    case "http-header":
      return anyFits(condition, request.headers.get(condition.name.toLowerCase()) ?? []);
    case "http-request-method":
      return condition.values.includes(request.method);
    case "query-string":
      return [...new URLSearchParams(request.query)].some(([key, value]) =>
        condition.pairs.some((pair) => fits(pair.key ?? "*", key) && fits(pair.value, value)),
      );
    case "source-ip":
      return condition.values.some((cidr) => inRange(request.sourceIp ?? "", cidr));
  }
}

function anyFits({ values, regex }: { values: string[]; regex: boolean }, texts: readonly string[]): boolean {
  return values.some((value) => texts.some((text) => (regex ? regexFinds(`(?i)${value}`, text) : fits(value, text))));
}

function fits(pattern: string, text: string): boolean {
  return globMatches(pattern.toLowerCase(), text.toLowerCase());
}

function inRange(address: string, cidr: string): boolean {
  if (!ipaddr.isValid(address) || !ipaddr.isValidCIDR(cidr)) return false;
  const [parsed, range] = [ipaddr.process(address), ipaddr.parseCIDR(cidr)];
  return parsed.kind() === range[0].kind() && parsed.match(range);
}

/** An ALB always writes the port, even a protocol's usual one. Without a request the placeholders stay. */
export function redirectLocation(redirect: AlbRedirect, request?: RouteRequest): string {
  const own = new Map(
    request && [
      ["protocol", request.protocol],
      ["host", request.host],
      ["port", String(request.port)],
      ["path", request.path.slice(1)],
      ["query", request.query],
    ],
  );
  const fill = (template: string): string => template.replace(/#\{(\w+)\}/g, (all, name) => own.get(name) ?? all);
  const {
    protocol = "#{protocol}",
    host = "#{host}",
    port = "#{port}",
    path = "/#{path}",
    query = "#{query}",
  } = redirect;
  return `${fill(protocol).toLowerCase()}://${fill(host)}:${fill(port)}${fill(path)}${fill(query) && `?${fill(query)}`}`;
}

/** Whether a certificate's name serves a host. A wildcard stands for exactly one label. */
export function certificateCovers(name: string, host: string): boolean {
  return (
    name === host || (name.startsWith("*.") && host.includes(".") && name.slice(1) === host.slice(host.indexOf(".")))
  );
}
