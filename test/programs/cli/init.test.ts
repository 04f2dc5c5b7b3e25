import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { CLI, Folder, succeeded } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());

test.each(["eks", "aks", "existing"])("init %s writes a spec that raises only its placeholder", async (target) => {
  succeeded(await folder.slipway(`init ${target} -f ${target}/slipway.yaml`));
  const { findings } = JSON.parse(succeeded(await folder.slipway(`check --json -f ${target}/slipway.yaml`)).stdout);
  // Whether the newest version that slipway knows is still supported depends on the day.
  const rules = findings.map(({ rule }) => rule).filter((rule) => rule !== "version-support");
  expect(rules).toEqual(target === "existing" ? [] : ["endpoint-reserved"]);
  expect(folder.read(`${target}/.gitignore`)).toMatch(/state.*\n\.slipway\/\n/);
});

test.each(["eks", "aks"])("init %s opens the endpoint only when asked, on a terminal too", async (target) => {
  const onTerminal = [
    "-qec",
    `"${process.execPath}" "${CLI}" init ${target} -f asked-${target}/slipway.yaml`,
    "/dev/null",
  ];
  const asked = succeeded(await folder.exec("script", onTerminal, { input: "\n".repeat(6) }));
  expect(asked.stdout).toContain("checkip.amazonaws.com");
  expect(folder.read(`asked-${target}/slipway.yaml`)).toMatch(/checkip.*\n +publicCidrs: \[203\.0\.113\.7\/32\]/);
  succeeded(await folder.slipway(`init ${target} --cidr 0.0.0.0/0 -f open-${target}/slipway.yaml`));
  expect(folder.read(`open-${target}/slipway.yaml`)).toMatch(/endpoint:\n +publicCidrs: \[0\.0\.0\.0\/0\]/);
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
