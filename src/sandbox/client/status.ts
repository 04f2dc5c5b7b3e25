import { recordedPrograms } from "../processes/supervisor.ts";
import type { CloudStatus } from "../protocol/control-api.ts";
import { callDaemon } from "./control-client.ts";
import { findSandbox } from "./lifecycle.ts";

export type SandboxStatus =
  | { running: false }
  | (CloudStatus & {
      running: true;
      /** The daemon. */
      pid: number;
      /** The daemon and the programs that it started. */
      processes: number[];
      startedAt: string;
      endpoint: string;
      chartMirror: string;
      log: string;
    });

export async function sandboxStatus(dir: string): Promise<SandboxStatus> {
  const sandbox = findSandbox(dir);
  if (!sandbox) return { running: false };
  const { layout, record, process } = sandbox;
  return {
    running: true,
    pid: process.pid,
    processes: [process, ...recordedPrograms(layout.programs)].map(({ pid }) => pid),
    startedAt: record.startedAt,
    endpoint: record.awsUrl,
    chartMirror: record.chartMirrorUrl,
    log: layout.log,
    ...(await callDaemon(record, "status", {})),
  };
}
