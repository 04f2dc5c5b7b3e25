import type { EksModel } from "../../../../model/eks/model.ts";
import { terraformConfiguration } from "../../../../render/eks/terraform.ts";
import { step } from "../../../run/context.ts";
import { awaitEksUpdates } from "../pending-updates.ts";
import type { EksPlatform } from "../platform.ts";
import { findUnrecorded, importing, missingFromState } from "./unrecorded.ts";

/**
 * Imports a Model's resources that exist in AWS but not in the state, because the engine was killed or the state was
 * lost. Otherwise the next apply would create duplicates, and a destroy would leave the originals behind.
 */
export async function recover(platform: EksPlatform, model: EksModel, wasApplying: boolean): Promise<void> {
  const { context, aws, state } = platform;
  const configuration = terraformConfiguration(model);
  const { found, idempotent } = await step(context, "Find resources missing from the state", async ({ waiting }) => {
    await awaitEksUpdates(aws, model.name, { signal: context.signal, onPending: waiting });
    return findUnrecorded(aws, model.name, missingFromState(configuration, state), state);
  });
  // Missing resources alone may come from an interrupted destroy, and must not be recreated.
  const targets = found.size > 0 || wasApplying ? [...found.keys(), ...idempotent] : [];
  if (targets.length === 0) return;
  await (await platform.engine()).record(importing(configuration, found), targets);
  await platform.reread();
}
