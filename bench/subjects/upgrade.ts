import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { isFailure, sendTraffic } from "../../src/rehearsal/traffic.ts";
import { example, Folder, succeeded } from "../../test/support/folder.ts";
import { Sandbox } from "../../test/support/sandbox.ts";
import { type Figure, time } from "../measure.ts";

const RATE = 200;
/** One route on each ingress. */
const START = {
  kubernetes: "1.32",
  "ingress.nginx": {},
  "apps.api.routes": [{ path: "/api", via: "nginx" }],
};
const NEW_TYPE = { "eks.pools.general.instanceTypes": ["t3.large"] };

export async function measure(): Promise<Figure[]> {
  return [
    ...(await rehearsed("1.32 to 1.34", { kubernetes: "1.34" })),
    ...(await rehearsed("A pool replacement", NEW_TYPE)),
    ...(await bareApply()),
  ];
}

async function rehearsed(what: string, edits: object): Promise<Figure[]> {
  const folder = new Folder(example("1-alb-shop.yaml"));
  try {
    folder.set(START);
    folder.write("old.yaml", folder.read("slipway.yaml"));
    folder.set(edits);
    const result = await folder.slipway(`rehearse --from old.yaml --json --rate ${2 * RATE}`, { timeout: 60 * 60_000 });
    const report = JSON.parse(result.stdout || succeeded(result).stdout);
    if (report.error) succeeded(result);
    const seconds = report.stages.reduce((sum, stage) => sum + stage.seconds, 0);
    return report.routes.map(({ route, requests, failed }) => ({
      what: `${what} at ${RATE} requests a second, on ${route.split("/")[0]}`,
      measured: `${failed} of ${requests} failed, in ${time(seconds)}${report.unsent ? `; ${report.unsent} unsent on both` : ""}`,
      method: "`slipway rehearse`, one run",
    }));
  } finally {
    folder.remove();
  }
}

/** The same edit, made in the same Terraform files and applied without slipway. */
async function bareApply(): Promise<Figure[]> {
  const box = new Sandbox(example("1-alb-shop.yaml"));
  try {
    box.set(START);
    await box.run("up --yes");
    const pools = String(
      readdirSync(box.dir, { recursive: true }).find((path) => /platforms.*pools\.tf$/.test(String(path))),
    );
    box.write(pools, box.read(pools).replace("t3.medium", "t3.large"));
    const { endpoints } = await box.json("status");
    const tallies = endpoints.map(({ kind, url }) => ({
      kind,
      url: url + (kind === "nginx" ? "/api" : "/"),
      sent: 0,
      failed: 0,
    }));
    const stop = sendTraffic<(typeof tallies)[number]>(tallies, RATE * tallies.length, (tally) => (answer) => {
      tally.sent++;
      if (isFailure(answer)) tally.failed++;
    });
    const applied = await box.tool("tofu apply -auto-approve -input=false", { cwd: dirname(box.path(pools)) });
    await stop();
    succeeded(applied);
    return tallies.map(({ kind, sent, failed }) => ({
      what: `The same pool change through a bare \`tofu apply\`, on ${kind}`,
      measured: `${failed} of ${sent} failed, in ${time(applied.durationMs / 1000)}`,
      method: `${RATE} requests a second to each route in the sandbox, one run`,
    }));
  } finally {
    await box.stop();
  }
}
