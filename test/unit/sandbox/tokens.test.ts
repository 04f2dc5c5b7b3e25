import { afterEach, expect, test, vi } from "vitest";
import { clusterToken } from "../../../src/drivers/aws/token.ts";
import { tokenPrincipal } from "../../../src/sandbox/aws/eks/access.ts";
import { policyAllows } from "../../../src/sandbox/aws/eks/access-policies.ts";
import { Keyring, OWNER } from "../../../src/sandbox/aws/principals.ts";

const keyring = new Keyring();
const tokenOf = async (keys, cluster = "shop") => (await clusterToken(cluster, "eu-west-1", async () => keys)).token;
const holder = (token) => tokenPrincipal(keyring, "127.0.0.1:1", "shop", token);

afterEach(() => vi.useRealTimers());

test("a token names its signer, for its own cluster only", async () => {
  const keys = keyring.issue(OWNER, 3600);
  expect(holder(await tokenOf(keys))).toBe(OWNER);
  expect(holder(await tokenOf(keys, "shop-2"))).toBeUndefined();
  expect(holder(await tokenOf({ ...keys, secretAccessKey: "wrong" }))).toBeUndefined();
  expect(holder(await tokenOf({ ...keys, sessionToken: undefined }))).toBeUndefined();
  expect(holder("k8s-aws-v1.bm90IGEgVVJM")).toBeUndefined();
});

test("a token ends after 15 minutes", async () => {
  const token = await tokenOf(keyring.issue(OWNER));
  vi.setSystemTime(Date.now() + 14 * 60_000);
  expect(holder(token)).toBe(OWNER);
  vi.setSystemTime(Date.now() + 2 * 60_000);
  expect(holder(token)).toBeUndefined();
});

test.each([
  ["View", "list", "apps", "deployments", true],
  ["View", "get", "", "secrets", false],
  ["View", "patch", "apps", "deployments", false],
  ["Edit", "get", "", "secrets", true],
  ["Edit", "create", "rbac.authorization.k8s.io", "rolebindings", false],
  ["Admin", "create", "rbac.authorization.k8s.io", "rolebindings", true],
  ["Admin", "list", "karpenter.sh", "nodepools", false],
  ["AdminView", "list", "karpenter.sh", "nodepools", true],
  ["ClusterAdmin", "delete", "", "nodes", true],
])("the %s policy lets one %s %s/%s: %s", (name, verb, group, resource, allowed) => {
  const request = { user: "u", resourceAttributes: { verb, group, resource } };
  expect(policyAllows(`AmazonEKS${name}Policy`, request)).toBe(allowed);
});
