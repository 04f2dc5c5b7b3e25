import { CLI, example, ROOT } from "../../test/support/folder.ts";
import { Sandbox } from "../../test/support/sandbox.ts";
import { type Figure, memoryFigure, type Sample, sample, time } from "../measure.ts";

const PODS_PER_NODE = 10;
const REPLICAS = 50;
const [SMALL, LARGE] = [25, 100];

export async function measure(): Promise<Figure[]> {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  try {
    const small = await replace(box, SMALL, "t3.medium", "t3a.medium");
    const large = await replace(box, LARGE, "t3a.medium", "t3.medium");
    const what = `Replacing a pool of ${LARGE} nodes with ${LARGE * PODS_PER_NODE} pods`;
    const growth = large.calls / small.calls;
    return [
      memoryFigure(`${what}, memory`, large),
      {
        what: `${what}, API calls`,
        measured: `${large.calls} in ${time(large.seconds)}: ${growth.toFixed(1)} times the ${small.calls} for ${SMALL} nodes`,
        method: "HTTP requests sent by the slipway process, one run",
      },
    ];
  } finally {
    await box.stop();
  }
}

async function replace(box: Sandbox, nodes: number, from: string, to: string): Promise<Sample & { calls: number }> {
  const app = { image: "example/app:1", port: 8080, replicas: REPLICAS, resources: { cpu: "10m", memory: "16Mi" } };
  const apps = Array.from({ length: (nodes * PODS_PER_NODE) / REPLICAS }, (_, index) => [`app-${index}`, app]);
  box.set({ apps: Object.fromEntries(apps), "eks.pools.general": { instanceTypes: [from], size: nodes } });
  await box.run("up --yes");
  box.set({ "eks.pools.general.instanceTypes": [to] });
  const argv = [process.execPath, "--require", `${ROOT}/bench/count-calls.cjs`, CLI, "up", "--yes", "--sandbox"];
  const measured = await sample({ argv, cwd: box.dir, env: { CALL_COUNT_FILE: box.path("calls") } });
  return { ...measured, calls: Number(box.read("calls")) };
}
