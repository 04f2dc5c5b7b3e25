import type { EksModel } from "../../../../model/eks/model.ts";
import { FIRST_STAGE } from "../../../../model/eks/stages.ts";
import type { Stage } from "../../target.ts";
import { ownAddresses } from "../opentofu/user-files.ts";
import type { EksPlatform } from "../platform.ts";

/**
 * Later stages are outlined without the engine, which cannot tell how the user's resources follow a new pool or
 * version. So the last Model is planned too, and what it does to them is shown in the second stage.
 */
export async function withUserChanges(platform: EksPlatform, wanted: EksModel, stages: Stage[]): Promise<Stage[]> {
  const second = stages[stages.findIndex(({ name }) => name === FIRST_STAGE) + 1];
  if (!wanted.terraform || !platform.recorded || !second) return stages;
  const own = new Set([wanted, platform.recorded].flatMap(ownAddresses));
  const all = await (await platform.engine()).preview(wanted, second.name, ({ address }) => !own.has(address));
  const shown = stages.flatMap(({ changes }) => changes);
  const later = all
    .filter((change) => !shown.some(({ address, action }) => address === change.address && action === change.action))
    .map((change) => ({ ...change, note: "in this stage or a later one" }));
  return stages.map((stage) => (stage === second ? { ...stage, changes: [...stage.changes, ...later] } : stage));
}
