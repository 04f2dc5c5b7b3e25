import { AksSandbox, ENV_FILE } from "../../test/support/aks.ts";
import { CLI } from "../../test/support/folder.ts";
import { type Figure, memoryFigure, ratioFigure, sideBySide } from "../measure.ts";

export async function measure(): Promise<Figure[]> {
  const sandbox = new AksSandbox();
  const cwd = sandbox.dir;
  const slipway = (args: string): string[] => [process.execPath, "--", CLI, ...`${args} ${ENV_FILE}`.split(" ")];
  try {
    const { node, render } = await sideBySide(
      { node: { argv: [process.execPath, "-e", "0"] }, render: { argv: slipway("render --out offline"), cwd } },
      { rounds: 15 },
    );
    await sandbox.run("up --yes");
    await sandbox.run("render --live --out live");
    const env = await sandbox.variables();
    const { plan, diff } = await sideBySide(
      {
        plan: { argv: slipway("plan --sandbox --detailed-exitcode"), cwd },
        diff: { argv: "kubectl --context minikube diff -f live/crossplane".split(" "), cwd, env, exitCodes: [0, 1] },
      },
      { rounds: 7 },
    );
    return [
      ratioFigure("`render` of the AKS example", render, "`node -e 0`", node),
      memoryFigure("`render` of the AKS example, memory", render),
      ratioFigure("`plan` on AKS with nothing to change", plan, "`kubectl diff` of `crossplane/`", diff),
    ];
  } finally {
    await sandbox.stop();
  }
}
