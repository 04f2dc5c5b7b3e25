import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** A process id with its start time, so that a record of it is not fooled when the system reuses the id. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

export function identify(pid: number): ProcessIdentity | undefined {
  const started = process.platform === "linux" ? startFromProc(pid) : startFromPs(pid);
  return started ? { pid, started } : undefined;
}

export function isRunning(identity: ProcessIdentity): boolean {
  return identify(identity.pid)?.started === identity.started;
}

/** Sends a signal to the process, or to the group that it leads, if it is still the one that was recorded. */
export function signalProcess(identity: ProcessIdentity, signal: NodeJS.Signals, scope: "process" | "group"): void {
  if (!isRunning(identity)) return;
  try {
    process.kill(scope === "group" ? -identity.pid : identity.pid, signal);
  } catch {
    // It exited between the check and the signal.
  }
}

function startFromProc(pid: number): string | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The name in parentheses may hold spaces; after it come the state (field 3) and the start time (field 22).
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" || fields[0] === "X" ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

function startFromPs(pid: number): string | undefined {
  try {
    const [state = "", ...start] = execFileSync("ps", ["-o", "state=,lstart=", "-p", String(pid)], { encoding: "utf8" })
      .trim()
      .split(/\s+/);
    return state.startsWith("Z") ? undefined : start.join(" ");
  } catch {
    return undefined;
  }
}
