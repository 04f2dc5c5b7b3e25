import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { example } from "../../test/support/folder.ts";
import { killed, leaveOrphans } from "../../test/support/kill.ts";
import { Sandbox } from "../../test/support/sandbox.ts";
import type { Figure } from "../measure.ts";

const KILLS = Number(process.env.BENCH_KILLS ?? 20);
const SEED = Number(process.env.BENCH_SEED ?? 1);
const AT_ONCE = Number(process.env.BENCH_AT_ONCE ?? 2);

/** `lines` is about how many steps start and resources change in the phase, so that a kill can fall anywhere in it. */
const PHASES = [
  { name: "up", command: "up --yes", kubernetes: "1.33", lines: 48 },
  { name: "upgrade", command: "up --yes", kubernetes: "1.34", lines: 20 },
  { name: "down", command: "down --yes", kubernetes: "1.34", lines: 42 },
];

/**
 * Each lifecycle of the shop is killed once in each phase, after a seeded number of steps; OpenTofu too, two times in three.
 * `down` meets orphans that would block the VPC's deletion.
 */
export async function measure(): Promise<Figure[]> {
  const lifecycles = Math.ceil(KILLS / PHASES.length);
  const draws = fc.sample(fc.noBias(fc.integer({ min: 0, max: 2999 })), {
    seed: SEED,
    numRuns: lifecycles * PHASES.length,
  });
  const tally = { kills: 0, finished: 0, left: 0 };
  const queue = Array.from({ length: lifecycles }, (_, index) => draws.slice(index * PHASES.length));
  const worker = async (): Promise<void> => {
    for (let own = queue.shift(); own; own = queue.shift()) await runLifecycle(own, tally);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return [
    {
      what: "Seeded `kill -9` over `up`, upgrade and `down`",
      measured: `${tally.finished} of ${tally.kills} finished on the next run; ${tally.left} resources left`,
      method: `the shop in the sandbox, killed after a random number of steps, seed ${SEED}`,
    },
  ];
}

async function runLifecycle(draws: number[], tally: { kills: number; finished: number; left: number }): Promise<void> {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  try {
    await box.start();
    const before = await box.inventory();
    for (const [index, { name, command, kubernetes, lines }] of PHASES.entries()) {
      box.set({ kubernetes });
      if (name === "down") await leaveOrphans(box);
      const after = 1 + Math.floor((draws[index] / 3000) * lines);
      const at = (seen: string): boolean => (seen.match(/^(> | +(created|updated|deleted) )/gm) ?? []).length >= after;
      const engine = draws[index] % 3 !== 0;
      if (!(await killed(box, command, { at, engine }))) continue;
      tally.kills++;
      const next = await box.attempt(command);
      console.error(
        `${name}, killed after ${after} steps${engine ? " with OpenTofu" : ""}: the next run exited ${next.exitCode}`,
      );
      if (next.exitCode !== 0) return console.error(next.all);
      tally.finished++;
    }
    const after = await box.inventory();
    if (isDeepStrictEqual(after, before)) return;
    console.error("Left:", after);
    tally.left += Object.values(after).flat().length - Object.values(before).flat().length;
  } finally {
    await box.stop();
  }
}
