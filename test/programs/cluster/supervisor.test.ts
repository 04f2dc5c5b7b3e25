import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { identify } from "../../../src/drivers/processes/identity.ts";
import { recordedPrograms, Supervisor } from "../../../src/sandbox/processes/supervisor.ts";
import { Bench, eventually } from "./harness.ts";

const bench = new Bench();
afterAll(() => bench.stop());

const FOREVER = "setInterval(() => {}, 1000)";
const program = (name, script, more = {}) => ({
  name,
  command: process.execPath,
  args: ["-e", script],
  cwd: bench.dir,
  variables: {},
  logFile: join(bench.dir, `${name}.log`),
  isReady: () => false,
  ...more,
});

test("a program that exits fails its start with the end of its log", async () => {
  const starting = bench.supervisor.start(program("quitter", 'console.error("bad flag"); process.exit(3)'));
  await expect(starting).rejects.toMatchObject({ message: "quitter exited with code 3.", detail: "bad flag" });
});

test("a program that is not there is named", async () => {
  const starting = bench.supervisor.start(program("absent", "", { command: join(bench.dir, "absent") }));
  await expect(starting).rejects.toThrow(/absent could not start: .*ENOENT/);
});

test("a program that misses its deadline is killed, even while its probe hangs", async () => {
  const hanging = program("sleeper", FOREVER, { timeoutMs: 300, isReady: () => new Promise(() => {}) });
  await expect(bench.supervisor.start(hanging)).rejects.toThrow(/Gave up .* waiting for sleeper/);
  expect(recordedPrograms(join(bench.dir, "programs"))).toEqual([]);
});

test("a crash after the start is reported", async () => {
  const crashes = [];
  const onCrash = (error) => crashes.push(error.message);
  const { pid } = await bench.supervisor.start(program("victim", FOREVER, { isReady: () => true, onCrash }));
  process.kill(pid, "SIGKILL");
  await eventually(() => expect(crashes).toEqual(["victim was killed (SIGKILL)."]));
});

test("another supervisor stops the programs from their records alone", async () => {
  const records = join(bench.dir, "orphans");
  const { pid } = await new Supervisor(records).start(program("orphan", FOREVER, { isReady: () => true }));
  await new Supervisor(records).stopAll();
  expect(identify(pid)).toBeUndefined();
  expect(existsSync(records)).toBe(false);
});
