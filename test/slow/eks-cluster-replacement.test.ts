import { afterAll, beforeAll, expect, test } from "vitest";
import { example } from "../support/folder.ts";
import { Platform } from "../support/platform.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const box = new Platform(example("1-alb-shop.yaml"));
const cluster = async () => (await box.toolJson("aws eks describe-cluster --name shop")).cluster;
let before;

beforeAll(async () => {
  box.set({ protect: true, "eks.pools.own": { managed: false, size: 1 } });
  await box.start();
  before = await box.inventory();
  await box.run("up --yes");
});
afterAll(() => box.stop());

test("an edited name is a second platform, and another target is refused", async () => {
  const spec = box.read("slipway.yaml");
  box.set({ name: "store" });
  const renamed = (await box.plan()).findings.find(({ rule }) => rule === "platform-renamed");
  box.write("slipway.yaml", 'slipway: 1\nname: shop\nkubernetes: "1.36"\nexisting: {context: shop}\n');
  const moved = await box.attempt("up --yes");
  box.write("slipway.yaml", spec);
  expect(renamed.message).toContain("shop, which still runs");
  expect([moved.exitCode, moved.all]).toEqual([1, expect.stringContaining("cluster-replaced")]);
});

test("a protected cluster is not emptied for a replacement, even with --allow", async () => {
  box.set({ protect: undefined, "eks.network": { serviceCidr: "172.25.0.0/16" } });
  const refused = await box.attempt("up --yes --allow cluster-replaced");
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining("protect: true")]);
  box.set({ "eks.network": undefined });
  expect(await box.failuresDuring(() => box.run("up --yes"))).toEqual([]);
});

test("with --allow, a new VPC and range for Services replace the cluster, which then serves again", async () => {
  const old = await cluster();
  box.set({ "eks.network": { serviceCidr: "172.25.0.0/16", cidr: "10.9.0.0/16" } });
  await box.run("up --yes --allow cluster-replaced");
  box.urls = undefined;
  expect((await cluster()).createdAt).not.toBe(old.createdAt);
  expect(await box.nodes()).toHaveLength(3);
  expect(await box.failuresDuring(() => box.run("plan --detailed-exitcode"))).toEqual([]);
});

test("nothing of the first cluster is left after down", async () => {
  await box.run("down --yes");
  expect(await box.inventory()).toEqual(before);
});
