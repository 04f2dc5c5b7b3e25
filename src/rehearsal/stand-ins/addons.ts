import { callDaemon, requireSandbox } from "../../sandbox/index.ts";
import type { LoadedSpec } from "../../spec/loaded.ts";
import type { StandIn } from "../report.ts";

/** The sandbox knows only a sample of EKS's add-ons and versions, so it is told of those that the spec names. */
export async function offerAddons({ spec }: LoadedSpec, dir: string, note: (standIn: StandIn) => void): Promise<void> {
  for (const [name, addon] of Object.entries(spec.eks?.addons ?? {})) {
    if (!addon) continue;
    const version = addon === true ? undefined : addon.version;
    if (!(await callDaemon(requireSandbox(dir).record, "offerAddon", { name, version }))) continue;
    const reference = version ? `${name} ${version}` : name;
    note({ kind: "add-on", reference, standIn: "assumed to be compatible; `slipway plan` asks EKS" });
  }
}
