import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { Folder, succeeded } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());

test.each(["eks", "aks", "existing"])("init %s writes a spec that passes check", async (target) => {
  succeeded(await folder.slipway(`init ${target} -f ${target}/slipway.yaml`));
  succeeded(await folder.slipway(`check -f ${target}/slipway.yaml`));
  expect(folder.read(`${target}/.gitignore`)).toMatch(/state.*\n\.slipway\/\n/);
});

test("it writes nothing for a wrong flag, adds to .gitignore, and never overwrites", async () => {
  expect((await folder.slipway("init --name No_Good")).exitCode).toBe(1);
  expect(existsSync(folder.path("slipway.yaml"))).toBe(false);
  folder.write(".gitignore", "dist");
  succeeded(await folder.slipway("init --name shop --kubernetes 1.30"));
  expect((await folder.slipway("init --name other")).stderr).toContain("never overwrites");
  expect(folder.read("slipway.yaml")).toContain('name: shop\nkubernetes: "1.30"');
  expect(folder.read(".gitignore")).toMatch(/^dist\n#.*\n\.slipway\/\n$/);
});

test("bash completes commands, flags and their values", async () => {
  folder.write("completion.bash", succeeded(await folder.slipway("completion bash")).stdout);
  const script = 'source completion.bash; COMP_WORDS=(slipway "$@"); COMP_CWORD=$#; _slipway; echo "${COMPREPLY[*]}"';
  const completed = async (...words) => (await folder.exec("bash", ["-c", script, "-", ...words])).stdout;
  expect(await completed("mig")).toBe("migrate");
  expect(await completed("-f", "a.yaml", "sandbox", "sto")).toBe("stop");
  expect(await completed("check", "--stri")).toBe("--strict");
  expect(await completed("check", "--format", "s")).toBe("sarif");
  expect(await completed("up", "--allow", "pdb")).toBe("pdb-blocks-drain");
});
