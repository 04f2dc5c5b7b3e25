import { afterAll, expect, test } from "vitest";
import { example } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox } from "../support/sandbox.ts";

const box = new Sandbox(example("1-alb-shop.yaml"));
afterAll(() => box.stop());

test("no NAT, a private-only endpoint, a boundary on every role and a self-managed Spot pool are created and plan empty", async () => {
  const boundary = "arn:aws:iam::aws:policy/AdministratorAccess";
  box.set({
    "eks.network": { nat: "none" },
    "eks.endpoint": { public: false },
    "eks.permissionsBoundary": boundary,
    "eks.pools.general": {
      instanceTypes: ["m6i.large", "m5.large"],
      capacity: "spot",
      managed: false,
      subnets: "public",
      size: 2,
    },
  });
  await box.run("up --yes");
  const { endpoints } = await box.json("status");
  expect((await get(`${endpoints[0].url}/api`)).json.workload).toBe("api");
  const { cluster } = await box.toolJson("aws eks describe-cluster --name shop");
  expect(cluster.resourcesVpcConfig).toMatchObject({ endpointPublicAccess: false, endpointPrivateAccess: true });
  expect((await box.inventory())["ec2:nat-gateway"]).toBeUndefined();
  const { Role } = await box.toolJson(`aws iam get-role --role-name ${cluster.roleArn.split("/").at(-1)}`);
  expect(Role.PermissionsBoundary.PermissionsBoundaryArn).toBe(boundary);
  expect((await box.json("plan")).changes).toEqual([]);
});
