import { createHash } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { loadSpec } from "../../../src/index.ts";
import { digestsOf, firstFormatOf } from "../../../src/operations/report/digests.ts";
import { parseSavedPlan, requireSamePlan, savedPlan } from "../../../src/operations/report/saved-plan.ts";
import { Folder } from "../../support/folder.ts";

const folders = [];
afterAll(() => folders.map((folder) => folder.remove()));

const FILES = {
  "slipway.yaml": `
{slipway: 1, name: shop, kubernetes: "1.34", existing: {context: shop},
 charts: {db: {chart: ./db, valuesFiles: [values.yaml], values: {tag: "\${TAG}", password: "\${secret:PASSWORD}"}},
          packed: {chart: ./packed.tgz}}}`,
  "values.yaml": "size: 1",
  "packed.tgz": "an archive",
  "db/Chart.yaml": "{apiVersion: v2, name: db, version: 0.1.0}",
  "db/templates/one.yaml": "one",
  "db/charts/sub/values.yaml": "one",
};
const CHANGE = { stage: "charts", layer: "charts", action: "create", address: "shop/db" };

async function planOf({ files = {}, variables = {}, permissions = {}, uid = "cluster-1" } = {}) {
  const folder = new Folder();
  folders.push(folder);
  for (const [name, text] of Object.entries({ ...FILES, ...files })) folder.write(name, text);
  const loaded = await loadSpec(folder.path("slipway.yaml"), { variables: { TAG: "1", PASSWORD: "a", ...variables } });
  const cluster = uid ? { client: { get: async () => ({ metadata: { uid } }) } } : undefined;
  const inputs = await digestsOf({ loaded, permissions }, { place: "here", cluster: async () => cluster }, {}, true);
  return { loaded, name: "shop", place: "here", changes: [CHANGE], ...inputs };
}
const reopened = (plan) => parseSavedPlan("plan.json", JSON.stringify(savedPlan(plan)));

test.each([
  [{ files: { "db/templates/one.yaml": "two" } }, "local chart"],
  [{ files: { "db/charts/sub/values.yaml": "two" } }, "local chart"],
  [{ files: { "db/.helmignore": "templates/one.yaml" } }, "local chart"],
  [{ files: { "packed.tgz": "another archive" } }, "local chart"],
  [{ files: { "values.yaml": "size: 2" } }, "a file or variable"],
  [{ variables: { TAG: "2" } }, "a file or variable"],
  [{ variables: { PASSWORD: "b" } }, "value of a secret"],
  [{ permissions: { adopt: true } }, "without --adopt"],
  [{ permissions: { allow: ["data-loss"] } }, "without --allow data-loss"],
])("a saved plan is refused after %j", async (edit, message) => {
  const [saved, now] = [reopened(await planOf()), await planOf(edit)];
  expect(() => requireSamePlan(saved, now)).toThrow(message);
});

test("a saved plan holds in another checkout, but not for a remote chart that was published anew", async () => {
  const saved = reopened({ ...(await planOf()), remoteCharts: { redis: "1" } });
  const now = await planOf({ files: { "db/.git/HEAD": "main", "db/.DS_Store": "" } });
  expect(() => requireSamePlan(saved, { ...now, remoteCharts: { redis: "1" } })).not.toThrow();
  expect(() => requireSamePlan(saved, { ...now, remoteCharts: { redis: "2" } })).toThrow("the chart redis");
});

test("no digest can be computed without the cluster, and before there is one none depends on a secret", async () => {
  const digests = async (options) => Object.values((await planOf(options)).digests);
  const [one, other] = [await digests(), await digests({ uid: "cluster-2" })];
  expect(one.filter((digest) => other.includes(digest))).toEqual([]);
  expect(await digests({ uid: "" })).toEqual(await digests({ uid: "", variables: { PASSWORD: "b" } }));
});

test("a plan of format 1 applies, unless it would install a local chart of which it knows nothing", async () => {
  const now = await planOf();
  const { spec, files, folders } = now.loaded;
  const sha256 = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex");
  const digests = { spec: sha256([spec, files, folders, []]), choices: sha256(null) };
  const against = (changes) => () => {
    const text = JSON.stringify({ slipwayPlan: 1, name: "shop", place: "here", digests, changes });
    requireSamePlan(parseSavedPlan("plan.json", text), { ...now, changes }, () => firstFormatOf(now.loaded, {}));
  };
  expect(against([{ ...CHANGE, layer: "workloads", address: "Service/shop/db" }])).not.toThrow();
  expect(against([CHANGE])).toThrow("older slipway");
});
