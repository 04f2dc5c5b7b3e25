import { readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CLI, example, succeeded } from "../../test/support/folder.ts";
import { Sandbox } from "../../test/support/sandbox.ts";
import { type Figure, type Job, medianSample, ratioFigure, type Sample, sample, sideBySide } from "../measure.ts";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const IDLE_SECONDS = 30;

/** Each round has fresh sandboxes, which is quicker than a destroy and leaves nothing warm. */
export async function measure(): Promise<Figure[]> {
  const ours: Sample[] = [];
  const bare: Sample[] = [];
  const figures: Figure[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await inSandbox(async (box) => {
      await box.run("render --out rendered");
      const argv = ["sh", "-c", "tofu init -input=false && tofu apply -auto-approve -input=false"];
      bare.push(await sample({ argv, cwd: box.path("rendered/terraform"), env: await box.variables() }));
    });
    await inSandbox(async (box) => {
      ours.push(await sample(slipway(box, "up --yes")));
      if (round === 0) figures.push(await planFigure(box, "the shop"), ...(await idleFigures(box)));
    });
  }
  return [
    ratioFigure("`up` of the shop", medianSample(ours), "a bare `tofu init` and `apply`", medianSample(bare)),
    ...figures,
  ];
}

export async function planFigure(box: Sandbox, name: string): Promise<Figure> {
  const lock = readdirSync(box.dir, { recursive: true }).find((path) =>
    /platforms.*\.terraform\.lock\.hcl$/.test(String(path)),
  );
  const cwd = dirname(box.path(String(lock)));
  const { plan, tofu } = await sideBySide({
    plan: slipway(box, "plan --detailed-exitcode"),
    tofu: { argv: ["tofu", "plan", "-detailed-exitcode", "-input=false"], cwd, env: await box.variables() },
  });
  return ratioFigure(`\`plan\` of ${name}, nothing to change`, plan, "a bare `tofu plan`", tofu);
}

function slipway(box: Sandbox, command: string): Job {
  return { argv: [process.execPath, CLI, ...command.split(" "), "--sandbox"], cwd: box.dir };
}

async function inSandbox(work: (box: Sandbox) => Promise<void>): Promise<void> {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  try {
    await work(await box.start());
  } finally {
    await box.stop();
  }
}

async function idleFigures(box: Sandbox): Promise<Figure[]> {
  const { pid } = JSON.parse(succeeded(await box.slipway("sandbox status --json")).stdout);
  const before = usageOfGroup(pid);
  await sleep(IDLE_SECONDS * 1000);
  const after = usageOfGroup(pid);
  const percent = (after.ticks - before.ticks) / IDLE_SECONDS;
  const what = "The sandbox with one cluster, idle";
  return [
    {
      what: `${what}, memory`,
      measured: `${Math.round(after.megabytes)} MB`,
      method: "resident memory of its process group",
    },
    {
      what: `${what}, CPU`,
      measured: `${percent.toFixed(1)}% of a core`,
      method: `CPU time of its process group over ${IDLE_SECONDS} s`,
    },
  ];
}

/** Resident memory, and processor time in hundredths of a second, of the daemon's process group. */
function usageOfGroup(group: number): { ticks: number; megabytes: number } {
  const usage = { ticks: 0, megabytes: 0 };
  for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
    try {
      const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
        .replace(/^.*\) /s, "")
        .split(" ")
        .map(Number);
      if (fields[2] !== group) continue;
      usage.ticks += fields[11] + fields[12];
      usage.megabytes += Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
    } catch {
      // The process has exited.
    }
  }
  return usage;
}
