import fc from "fast-check";
import { expect, test } from "vitest";
import { proxyFor } from "../../../src/drivers/network/proxy.ts";

const isDirect = (host, NO_PROXY, rules) =>
  !proxyFor(`https://${host}`, { HTTPS_PROXY: "proxy:3128", NO_PROXY }, rules);

test.for([
  ["a.example.com", "example.com", true, true],
  ["example.com", " other.test , EXAMPLE.com", true, true],
  ["badexample.com", "example.com", false, false],
  ["a.example.com", "*.example.com", true, true],
  ["example.com", ".example.com", false, true],
  ["example.com", "example.com:443", true, true],
  ["example.com:6443", "example.com:443", false, false],
  ["example.com", "*", true, true],
  ["example.com", ",.,10.0.0.0/8", false, false],
  ["10.1.2.3:6443", "10.1.2.3:6443", true, true],
  ["10.1.2.3", "2.3,fd00::/8,10.0.0.0/99", false, false],
  ["[fd00::1]", "fd00::/8", true, true],
  ["[fd00::1]:6443", "[fd00:0::1]:6443", true, true],
  ["localhost", "", true, false],
  ["[::1]", "", true, false],
])("%s with NO_PROXY=%s is direct for kubectl: %s; for AWS: %s", ([host, noProxy, kubectl, aws]) => {
  expect([isDirect(host, noProxy, "kubectl"), isDirect(host, noProxy, "aws")]).toEqual([kubectl, aws]);
});

test("a range in NO_PROXY holds exactly the addresses with its prefix", () => {
  const dotted = (number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");
  const property = fc.property(fc.nat(2 ** 32 - 1), fc.nat(31), fc.nat(32), (base, bit, length) => {
    const address = base ^ (1 << (31 - bit));
    expect(isDirect(dotted(address), `${dotted(base)}/${length}`, "aws")).toBe(bit >= length);
  });
  fc.assert(property, { seed: 1 });
});

test("a proxy that cannot be used is refused without its password", () => {
  expect(() => proxyFor("https://example.com", { HTTPS_PROXY: "ftp://me:hunter2@proxy" }, "aws")).toThrow(
    /^HTTPS_PROXY is not the URL of an HTTP, HTTPS or SOCKS 5 proxy\.$/,
  );
});
