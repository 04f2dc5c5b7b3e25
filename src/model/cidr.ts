import ipaddr from "ipaddr.js";

export function prefixOf(cidr: string): number {
  return Number(cidr.split("/")[1]);
}

/** The `index`th of the parts that `bits` more bits of prefix cut a range into, as Terraform's `cidrsubnet` gives it. */
export function subnetOf(cidr: string, bits: number, index: number): string {
  const prefix = Math.min(32, prefixOf(cidr) + bits);
  const start = firstAddress(cidr) + index * 2 ** (32 - prefix);
  return `${[24, 16, 8, 0].map((shift) => (start >>> shift) & 255).join(".")}/${prefix}`;
}

export function overlap(a: string, b: string): boolean {
  const size = 2 ** (32 - Math.min(prefixOf(a), prefixOf(b)));
  return Math.floor(firstAddress(a) / size) === Math.floor(firstAddress(b) / size);
}

export function contains(outer: string, inner: string): boolean {
  return prefixOf(outer) <= prefixOf(inner) && overlap(outer, inner);
}

export function firstAddress(cidr: string): number {
  return ipaddr.IPv4.parseCIDR(cidr)[0].octets.reduce((sum, octet) => sum * 256 + octet, 0);
}

/** Undefined for anything but an IPv4 range. */
export function ipv4Range(value: unknown): string | undefined {
  return typeof value === "string" && ipaddr.IPv4.isValidCIDRFourPartDecimal(value) ? value : undefined;
}
