import { expect, test } from "vitest";
import { commonName } from "../../../src/model/eks/dns.ts";
import { resolveEks } from "../../../src/model/eks/resolve.ts";
import { check } from "../../../src/operations/check/index.ts";
import {
  forgetValidationRecords,
  isValidationRecord,
} from "../../../src/operations/targets/eks/opentofu/validation-records.ts";
import { renderDns } from "../../../src/render/eks/dns.ts";
import { addressOf } from "../../../src/render/hcl/tree.ts";
import { shop } from "../../support/eks.ts";

const nameOf = (length, zone) => `${"a".repeat(length - zone.length - 1)}.${zone}`;
const serving = (zone, ...hosts) =>
  shop({ dns: { zone }, "apps.web.routes": hosts.map((host) => ({ host, path: "/", tls: "auto" })) });

test("a certificate's first name has at most 64 characters, in the zone", async () => {
  expect(commonName(nameOf(64, "a.test"), "a.test")).toBe(nameOf(64, "a.test"));
  expect(commonName(nameOf(65, "a.test"), "a.test")).toMatch(/^\w{8}\.a\.test$/);
  const [tight, full] = [nameOf(62, "test"), nameOf(63, "test")];
  expect(commonName(`web.${tight}`, tight)).toHaveLength(64);
  const { findings } = await check(serving(full, `web.${full}`), { today: "2026-12-25" });
  expect(findings).toContainEqual(expect.objectContaining({ message: expect.stringContaining("at most 64") }));
});

test("a validation record that leaves the spec is removed from the state, and not from the zone", () => {
  const model = resolveEks(serving("a.test", "my-shop.a.test", "*.a.test", nameOf(65, "a.test")), undefined);
  const addresses = renderDns(model).flatMap((block) => addressOf(block) ?? []);
  const records = addresses.filter((address) => address.startsWith("aws_route53_record."));
  expect([records.length, addresses.filter(isValidationRecord)]).toEqual([4, records]);
  const state = { resources: new Map([...addresses, "aws_route53_record.www"].map((address) => [address, {}])) };
  expect(forgetValidationRecords(model, state)).toEqual([]);
  const removed = forgetValidationRecords(resolveEks(shop(), undefined), state);
  expect(removed.map(({ body }) => body.items.from.text)).toEqual(records);
});
