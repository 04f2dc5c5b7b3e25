import { isDeepStrictEqual } from "node:util";
import { SlipwayError } from "../../../../diagnostics/error.ts";
import { awaitUnfinishedRun, isStillRunning } from "../../../../drivers/opentofu/root.ts";
import { step } from "../../../run/context.ts";
import type { Intent } from "../../target.ts";
import type { EksPlatform } from "../platform.ts";
import { Sweeper } from "../removal/sweeper.ts";

/** Waits for the engine of a killed run. A destroy cannot finish unless the sweep runs alongside it. */
export async function awaitInterruptedRun(platform: EksPlatform, intent: Intent): Promise<void> {
  const { context, dir, destroyJournal, identity } = platform;
  const wait = (): Promise<void> =>
    step(context, "Wait for the run that was interrupted", ({ waiting }) =>
      awaitUnfinishedRun(dir, context.signal, waiting),
    );
  // Once that engine has exited, its scope is stale: another host may have recreated the platform.
  const scope = isStillRunning(dir) ? destroyJournal.read() : undefined;
  if (!scope) {
    destroyJournal.end();
    return wait();
  }
  if (intent === "plan" || !isDeepStrictEqual(scope.identity, identity)) {
    const { account, region } = scope.identity;
    throw new SlipwayError(`An interrupted run is still destroying ${context.loaded.spec.name}'s infrastructure.`, {
      fix: `Run the interrupted command again, with credentials for account ${account} and the region ${region}.`,
    });
  }
  await new Sweeper(platform, scope).during(wait);
}
