import { delimiter, dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { OLDEST } from "../../src/drivers/toolchain/find.ts";
import { ensureProgram } from "../../src/drivers/toolchain/install.ts";
import { example, succeeded } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";

const box = new Sandbox(example("5-nginx-hosts.yaml"));
afterAll(() => box.stop());

const installed = (program, spec) =>
  ensureProgram({ name: program, packages: [spec] }, program, { variables: process.env });

/** Types the line and a Tab into an interactive zsh, and prints what the line has become. */
const ZSH_SESSION = `
zmodload zsh/zpty
zpty shell $2 -f -i
zpty -w shell 'autoload compinit; compinit -u -D; source ./completion.zsh; slipway() { print -r -- "RAN: $* ." }'
zpty -w shell "$1"$'\\t'
zpty -r shell seen '*RAN: [a-z]* .*'
zpty -d shell
print -r -- $seen
`;

describe.for([
  ["zsh", (zsh, line) => ["-fc", ZSH_SESSION, "zsh", line, zsh]],
  ["fish", (_fish, line) => ["--no-config", "-c", "source completion.fish; complete -C $argv[1]", line]],
])("completion in %s", ([shell, args]) => {
  let program;
  beforeAll(async () => {
    program = await installed(shell, shell);
    box.write(`completion.${shell}`, succeeded(await box.slipway(`completion ${shell}`)).stdout);
  });

  test.each([
    ["slipway mig", "migrate"],
    ["slipway sandbox sto", "stop"],
    ["slipway check --stri", "--strict"],
    ["slipway up --allow pdb", "pdb-blocks-drain"],
  ])("%s", async (line, word) => {
    const options = { env: { HOME: box.dir }, timeout: 60_000 };
    expect(succeeded(await box.exec(program, args(program, line), options)).stdout).toContain(word);
  });
});

test("the oldest Helm that is accepted installs, upgrades and uninstalls the charts, and status prints a curl line that works", async () => {
  const helm = await installed("helm", `kubernetes-helm=${OLDEST.helm}`);
  await box.start();
  const variables = await box.variables();
  const env = { ...variables, PATH: dirname(helm) + delimiter + variables.PATH };
  const run = async (args) => succeeded(await box.slipway(args, { env }));
  await run("up --yes --until charts");
  expect((await run("plan")).stdout).not.toContain("changed outside slipway");
  box.set({ "ingress.nginx.replicas": 3 });
  expect((await run("up --yes --verbose")).stderr).toContain(`${helm} upgrade --install traefik`);
  await run("plan --detailed-exitcode");
  const [line] = /curl -L --connect-to :80:127\.0\.0\.1:.*/.exec((await box.run("status")).stdout);
  expect(JSON.parse(succeeded(await box.exec("sh", ["-c", line])).stdout).workload).toBe("app-api");
  await run("down --yes");
  expect(await box.toolJson("helm list --all-namespaces -o json")).toEqual([]);
});
