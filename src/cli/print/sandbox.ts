import type { SandboxStatus } from "../../sandbox/index.ts";
import { table } from "./table.ts";

const NAMES_SHOWN = 3;

export function sandboxText(status: SandboxStatus): string {
  if (!status.running) return "No sandbox is running.";
  const clusters = status.clusters.map(({ name, kind, kubernetes, status: state, nodes }) => {
    return [name, kind, kubernetes, state, `${nodes} ${nodes === 1 ? "node" : "nodes"}`];
  });
  const resources = Object.entries(status.inventory).map(([kind, names]) => {
    const more = names.length > NAMES_SHOWN ? ", …" : "";
    return [kind, String(names.length), names.slice(0, NAMES_SHOWN).join(", ") + more];
  });
  const faults = status.faults.map((fault) =>
    "hits" in fault ? [fault.kind, fault.calls, `${fault.hits} failed so far`] : [fault.kind],
  );
  return [
    `The sandbox has been running since ${status.startedAt}, as process ${status.pid}.`,
    ...table([
      ["AWS", status.endpoint],
      ["Charts", status.chartMirror],
      ["Log", status.log],
    ]),
    ...(clusters.length > 0 ? ["", "Clusters", ...table(clusters)] : []),
    "",
    ...(resources.length > 0 ? ["Resources", ...table(resources)] : ["The sandbox has no resources."]),
    ...(faults.length > 0 ? ["", "Faults", ...table(faults)] : []),
    ...status.notes.map((note) => `\n${note}`),
  ].join("\n");
}
