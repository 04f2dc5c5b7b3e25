import { existsSync, lstatSync, statSync, symlinkSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { writeOutputFolder } from "../../../src/drivers/files/output-folder.ts";
import { mergeKubeconfig } from "../../../src/drivers/kubernetes/kubeconfig-file.ts";
import { Folder } from "../../support/folder.ts";

let folder;
beforeEach(() => {
  folder = new Folder();
});
afterEach(() => folder.remove());

describe("the output folder", () => {
  test("loses what an earlier render wrote and nothing else", () => {
    writeOutputFolder(folder.dir, { "terraform/a.tf": "1", "manifests/old.yaml": "2" });
    folder.write("terraform/terraform.tfstate", "state");
    writeOutputFolder(folder.dir, { "terraform/a.tf": "3" });
    expect(folder.read("terraform/a.tf")).toBe("3");
    expect(folder.read("terraform/terraform.tfstate")).toBe("state");
    expect(existsSync(folder.path("manifests"))).toBe(false);
  });

  test("never overwrites a file of the user's", () => {
    folder.write("README.md", "mine");
    expect(() => writeOutputFolder(folder.dir, { "a.tf": "1", "README.md": "ours" })).toThrow(
      "was not written by slipway",
    );
    expect(folder.read("README.md")).toBe("mine");
    expect(existsSync(folder.path("a.tf"))).toBe(false);
  });

  test("explains a folder that cannot be written", () => {
    folder.write("taken", "a file");
    expect(() => writeOutputFolder(folder.path("taken"), { "a.tf": "1" })).toThrow("could not be written to");
  });

  test("deletes nothing outside itself, whatever its index says", () => {
    folder.write("keep", "mine");
    folder.write("out/.slipway-files", "../keep\n");
    writeOutputFolder(folder.path("out"), { "a.tf": "1" });
    expect(folder.read("keep")).toBe("mine");
  });
});

describe("merging a kubeconfig", () => {
  const config = (server) => ({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "shop",
    clusters: [{ name: "shop", cluster: { server } }],
    users: [{ name: "shop", user: {} }],
    contexts: [{ name: "shop", context: { cluster: "shop", user: "shop" } }],
  });

  test("keeps the user's entries, comments and symbolic link, and replaces our own", async () => {
    folder.write("real", "# mine\nclusters:\n  - {name: home, cluster: {server: h}}\nusers: null\n");
    symlinkSync(folder.path("real"), folder.path("config"));
    for (const server of ["old", "new"]) await mergeKubeconfig(config(server), { KUBECONFIG: folder.path("config") });
    expect(folder.read("real")).toContain("# mine");
    expect(parse(folder.read("real"))).toMatchObject({
      "current-context": "shop",
      clusters: [{ name: "home" }, { name: "shop", cluster: { server: "new" } }],
      users: [{ name: "shop" }],
    });
    expect(lstatSync(folder.path("config")).isSymbolicLink()).toBe(true);
  });

  test("makes a private file where there is none", async () => {
    const path = await mergeKubeconfig(config("s"), { HOME: folder.dir });
    expect(path).toBe(folder.path(".kube/config"));
    expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("leaves a broken one as it is", async () => {
    folder.write("config", "clusters: [\n");
    await expect(mergeKubeconfig(config("s"), { KUBECONFIG: folder.path("config") })).rejects.toThrow(
      /config:\d+ is not a valid/,
    );
    expect(folder.read("config")).toBe("clusters: [\n");
  });
});
