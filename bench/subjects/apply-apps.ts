import { CLI, succeeded } from "../../test/support/folder.ts";
import { Sandbox } from "../../test/support/sandbox.ts";
import { type Figure, type Job, ratioFigure, sample, sideBySide, time } from "../measure.ts";

const APPS = 1000;

/** With no pods, so that what is measured is the client and the API server, and not the simulated nodes. */
function spec(name: string): string {
  const apps = Array.from(
    { length: APPS },
    (_, index) => `  app${index}: {image: "ghcr.io/example/app:1", port: 8080, replicas: 0}`,
  );
  return ["slipway: 1", `name: ${name}`, 'kubernetes: "1.34"', "existing: {context: many}", "apps:", ...apps].join(
    "\n",
  );
}

export async function measure(): Promise<Figure[]> {
  const box = new Sandbox(spec("ours"));
  try {
    box.write("theirs.yaml", spec("theirs"));
    succeeded(await box.slipway("render -f theirs.yaml --out theirs"));
    await box.run("plan");
    const env = await box.variables();
    const up: Job = { argv: [process.execPath, CLI, "up", "--yes"], cwd: box.dir, env };
    const kubectl: Job = { argv: ["kubectl", "apply", "--server-side", "-f", "theirs/manifests"], cwd: box.dir, env };

    // `up` goes on to wait for the rollouts, which kubectl does not, so the end of its applying is timed as well.
    const started = performance.now();
    const running = box.slipway("up --yes", { env });
    let applied = Number.NaN;
    running.stderr.on("data", (chunk) => {
      if (Number.isNaN(applied) && String(chunk).includes("Wait for rollouts"))
        applied = (performance.now() - started) / 1000;
    });
    succeeded(await running);
    const whole = (performance.now() - started) / 1000;
    const first = await sample(kubectl);
    const again = await sideBySide({ up, kubectl }, { rounds: 3, warmUp: false });
    const baseline = "`kubectl apply --server-side`";
    return [
      ratioFigure(
        "Applying 1,000 apps (3,001 objects)",
        { seconds: applied, peakMb: Number.NaN, runs: 1 },
        baseline,
        first,
      ),
      {
        what: "The same `up`, with its wait for the rollouts",
        measured: time(whole),
        method: "wall-clock time, one run",
      },
      ratioFigure("Applying 1,000 apps again, with no change", again.up, baseline, again.kubectl),
    ];
  } finally {
    await box.stop();
  }
}
