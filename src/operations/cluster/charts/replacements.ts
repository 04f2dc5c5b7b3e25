import { mapParallel } from "../../../collections/parallel.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { type KubeObject, objectAddress } from "../../../kubernetes/objects.ts";
import type { Change } from "../../report/reports.ts";
import { among } from "../data/storage.ts";
import { failedJobs } from "../jobs/charts.ts";
import type { ReleaseState } from "./diff.ts";

/** The objects that `applyCharts` deletes and creates again. The `dropped` ones are planned as deletions already. */
export async function chartReplacements(
  client: KubeClient,
  releases: readonly ReleaseState[],
  dropped: readonly KubeObject[],
): Promise<Change[]> {
  const isDropped = among(dropped);
  const changes: Change[] = [];
  const add = (object: KubeObject, note: string): void => {
    if (!isDropped(object))
      changes.push({ stage: "charts", layer: "charts", action: "replace", address: objectAddress(object), note });
  };
  for (const { live, syncStatus, restore = [], restoreOnly } of releases) {
    if (!live || syncStatus === "same") continue;
    const immutable = restore.filter((object) => object.immutable);
    for (const edited of await mapParallel(immutable, (object) => client.get(object, object.metadata)))
      if (edited) add(edited, "it is immutable, and differs from its chart");
    for (const job of restoreOnly ? [] : await failedJobs(client, live)) add(job, "it failed or cannot start");
  }
  return changes;
}
