import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { PODS } from "../../../drivers/kubernetes/kinds.ts";
import type { Job, ObjectHead, Pod } from "../../../kubernetes/objects.ts";
import { type Cause, podCause, sentence, warningsOf } from "../rollouts/causes.ts";
import { newestFirst, selectorText } from "../rollouts/state.ts";
import { missingReference } from "./references.ts";

export type JobOutcome = { succeeded: true } | { succeeded: false; reason: string };

export function isJob(object: ObjectHead): object is Job {
  return object.kind === "Job" && object.apiVersion === "batch/v1";
}

export function deletesItself(job: Job): boolean {
  return typeof job.spec?.ttlSecondsAfterFinished === "number";
}

/** Undefined until the Job has finished. */
export function outcomeOf(job: Job | undefined): JobOutcome | undefined {
  const end = job?.status?.conditions?.find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
  if (!end) return undefined;
  return end.type === "Complete"
    ? { succeeded: true }
    : { succeeded: false, reason: sentence(end.reason, end.message) };
}

/** A Job's pods, the newest first. */
export async function podsOf(client: KubeClient, { metadata, spec }: Job): Promise<Pod[]> {
  if (!spec?.selector) return [];
  const pods = await client.list(PODS, { namespace: metadata.namespace, labelSelector: selectorText(spec.selector) });
  return pods.toSorted(newestFirst);
}

/**
 * Why an unfinished Job has no pod that runs. A pod that starts and then fails is no such reason: the Job's
 * `backoffLimit` decides how often that may happen.
 */
export async function startFailure(client: KubeClient, job: Job): Promise<Cause | undefined> {
  if (outcomeOf(job) || job.spec?.suspend) return undefined;
  const pods = (await podsOf(client, job)).filter(({ metadata }) => !metadata.deletionTimestamp);
  if (pods.some(({ status }) => status?.phase === "Running")) return undefined;
  const pod = pods.find(({ status }) => status?.phase === "Pending");
  if (pod?.status?.initContainerStatuses?.some(({ restartCount }) => restartCount > 0)) return undefined;
  const cause = pod && podCause(pod);
  if (cause || (!pod && pods.length > 0)) return cause;
  // A quota, a missing ServiceAccount and a volume that cannot be mounted show in events only.
  const warning = (await warningsOf(client, pod ?? job)).findLast(({ reason }) => reason !== "FailedScheduling");
  if (!warning) return undefined;
  const text = sentence(warning.reason, warning.message);
  if (!pod) return { text, nature: "persistent" };
  if (pod.status?.initContainerStatuses?.some(({ state }) => !state?.waiting)) return undefined;
  const missing = pod.spec && (await missingReference(client, pod.metadata.namespace, pod.spec));
  // A volume that does exist may take minutes to attach, and its pod has warnings meanwhile.
  return missing
    ? { text: missing, nature: "persistent" }
    : { text: `pod ${pod.metadata.name}: ${text}`, nature: "unknown" };
}
