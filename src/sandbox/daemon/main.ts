import { randomBytes } from "node:crypto";
import { json } from "node:stream/consumers";
import { writeAtomically } from "../../drivers/files/write-atomically.ts";
import { describeFailure } from "../processes/log.ts";
import { layoutOf } from "../protocol/layout.ts";
import type { DaemonRecord, DaemonSettings } from "../protocol/record.ts";
import { controlApi, serveControl } from "./control.ts";
import { startServices } from "./services.ts";
import { guardAgainstOrphans } from "./watchdog.ts";

function log(line: string): void {
  process.stderr.write(`${new Date().toISOString()} ${line}\n`);
}

function fail(error: unknown): never {
  log(describeFailure(error));
  process.exit(1);
}

async function main(): Promise<void> {
  // Written by `startSandbox` of this same build.
  const settings = (await json(process.stdin)) as DaemonSettings;
  const layout = layoutOf(settings.specDir);
  guardAgainstOrphans(layout);
  const services = await startServices(layout, settings.installerVariables, log, fail);
  const controlToken = randomBytes(24).toString("hex");
  const record: DaemonRecord = {
    startedAt: new Date().toISOString(),
    controlUrl: await serveControl(controlApi(services), controlToken, log),
    controlToken,
    awsUrl: services.cloud.url,
    chartMirrorUrl: services.mirror.url,
    credentials: services.cloud.ownerKeys,
  };
  writeAtomically(layout.record, JSON.stringify(record));
}

// A bug in one stand-in must not stop the user's clusters.
process.on("uncaughtException", (error) => log(`uncaught: ${describeFailure(error)}`));
main().catch(fail);
