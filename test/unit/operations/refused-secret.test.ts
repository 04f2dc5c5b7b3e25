import { inspect } from "node:util";
import { expect, test } from "vitest";
import { KubeError } from "../../../src/drivers/kubernetes/transport.ts";
import { applyObjects } from "../../../src/operations/cluster/objects/apply.ts";

test("no part of the error for a rejected Secret holds the value that the API server quoted", async () => {
  const client = { apply: () => Promise.reject(new KubeError(422, "Invalid", 'data[key]: Invalid value: "hunter2"')) };
  const desired = { apiVersion: "v1", kind: "Secret", metadata: { namespace: "shop", name: "db" } };
  const states = [{ desired, syncStatus: "create" }];
  const error = await applyObjects({}, { client }, {}, states, states).catch((thrown) => thrown);
  expect(error.message).toContain("The cluster refused Secret/shop/db: Invalid");
  expect(inspect(error)).not.toContain("hunter2");
});
