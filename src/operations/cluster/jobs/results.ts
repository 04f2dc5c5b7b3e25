import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { CONFIG_MAPS } from "../../../drivers/kubernetes/kinds.ts";
import type { ObjectHead } from "../../../kubernetes/objects.ts";
import { recordName } from "../inventory.ts";
import type { JobOutcome } from "./state.ts";

/** The result of a Job's last run. It is the only record of a Job that its TTL has deleted. */
export type JobResult = JobOutcome & {
  /** What ran: the digest of the applied object, or the revision of its Helm release. */
  version: string;
};

/** Each result has a key of its own in the inventory's ConfigMap, so that charts can write theirs side by side. */
const PREFIX = "job.";

function keyOf({ metadata }: ObjectHead): string {
  return `${PREFIX}${metadata.namespace}.${metadata.name}`;
}

export type JobResults = (job: ObjectHead) => JobResult | undefined;

export async function readJobResults(client: KubeClient, platform: string): Promise<JobResults> {
  const data = (await client.get(CONFIG_MAPS, recordName(platform)))?.data ?? {};
  return (job) => {
    const [, version, state, reason = ""] = /^(\S+) (Complete|Failed) ?(.*)$/s.exec(data[keyOf(job)] ?? "") ?? [];
    if (!version) return undefined;
    return state === "Complete" ? { version, succeeded: true } : { version, succeeded: false, reason };
  };
}

/** Without a result, the Job's entry is removed. */
export async function writeJobResult(
  client: KubeClient,
  platform: string,
  job: ObjectHead,
  result: JobResult | undefined,
): Promise<void> {
  const text = result && `${result.version} ${result.succeeded ? "Complete" : `Failed ${result.reason}`}`;
  await client.patch(CONFIG_MAPS, recordName(platform), { data: { [keyOf(job)]: text ?? null } });
}
