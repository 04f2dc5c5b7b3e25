import { CREATE_PENDING, PAUSED, RECONCILE_REQUEST } from "../../catalog/crossplane.ts";
import { type KubeObject, type ObjectHead, objectAddress } from "../../catalog/kubernetes-objects.ts";
import { SlipwayError } from "../../diagnostics/error.ts";
import { MINUTE, SECOND, waitFor } from "../../drivers/wait.ts";
import { fieldsOf } from "../../spec/documents/fields.ts";
import type { Step } from "../context.ts";
import type { Management } from "./management.ts";
import { conditionOf, failureOf, isPaused, isTrue, pendingOf, stateText, titleOf } from "./state.ts";

/** The provider's own limit for a cluster, and a little more. */
const AZURE_TIMEOUT = 95 * MINUTE;
/** Right after a change, the provider reports the error of its previous attempt once more. */
const FAILURE_GRACE = 15 * SECOND;
const PASSING_GRACE = 10 * MINUTE;
/** Azure answers so while another operation runs, a new identity spreads, or it is busy. */
const PASSING =
  /in ?progress|AnotherOperation|PrincipalNotFound|TooManyRequests|Throttl|InternalServerError|Retryable|ServiceUnavailable|\b(429|50[0234])\b|timeout|deadline|object has been modified/i;
const LOOK_TIMEOUT = 30 * SECOND;

/** What keeps a resource from being as wanted; undefined once it is. */
export type Judge = (live: KubeObject | undefined) => string | undefined;

export const untilSettled: Judge = (live) => (live ? pendingOf(live) : "it was deleted meanwhile");

/** Waits for resources, and tells of each one's state. A failure that persists ends the wait with Azure's own words. */
export async function awaitResources(
  management: Management,
  progress: Step,
  heads: readonly ObjectHead[],
  judge: Judge = untilSettled,
): Promise<void> {
  const { client, context } = management;
  const open = new Set(heads);
  const failingSince = new Map<ObjectHead, number>();
  const outcomeAtFirst = new Map<ObjectHead, string>();
  const wait = {
    what: "Azure",
    timeoutMs: AZURE_TIMEOUT,
    intervalMs: 500,
    signal: context.signal,
    onPending: progress.waiting,
  };
  const look = async (head: ObjectHead): Promise<string[]> => {
    const live = await client.get(head, head.metadata);
    const pending = judge(live);
    const title = live ? titleOf(live) : titleOf({ ...head });
    if (pending === undefined) {
      open.delete(head);
      progress.progress(`${title}: ${live ? stateText(live) : "deleted"}`);
      return [];
    }
    if (!live)
      throw new SlipwayError(`${objectAddress(head)} was deleted while slipway waited for it.`, {
        fix: "Run the command again.",
      });
    const failure = failureOf(live);
    // An earlier operation's failure stays on show while the next one runs, which can take many minutes.
    const outcome = JSON.stringify(conditionOf(live, "LastAsyncOperation"));
    if (!outcomeAtFirst.has(head)) outcomeAtFirst.set(head, outcome);
    if (!failure || (isTrue(live, "Synced") && outcome === outcomeAtFirst.get(head))) return [`${title}: ${pending}`];
    if (failure.includes("cannot determine creation result")) {
      // Crossplane stops lest it make a second one. Ours have fixed names, so looking again finds the first.
      await annotate(management, live, { [CREATE_PENDING]: null });
    }
    const since = failingSince.get(head) ?? Date.now();
    failingSince.set(head, since);
    if (Date.now() - since < (PASSING.test(failure) ? PASSING_GRACE : FAILURE_GRACE))
      return [`${title}: ${pending}: ${failure}`];
    throw new SlipwayError(`${title} fails in Azure: ${stateText(live)}.`, {
      detail: failure,
      fix: `Mend what Azure names, and run the command again. Crossplane keeps trying meanwhile, as ${objectAddress(live)}.`,
    });
  };
  await waitFor<true>(wait, async () => {
    const pending = (await Promise.all([...open].map(look))).flat();
    return pending.length === 0 ? { done: true } : { pending: pending.join("; ") };
  });
}

/** Deletes resources, and waits until Crossplane has removed them from Azure and let go of them. */
export async function deleteResources(
  management: Management,
  progress: Step,
  resources: readonly KubeObject[],
): Promise<void> {
  for (const resource of resources) {
    // A paused resource never finishes deleting.
    if (isPaused(resource)) await annotate(management, resource, { [PAUSED]: null });
    await management.client.delete(resource, resource.metadata);
  }
  await awaitResources(management, progress, resources, (live) => live && stateText(live));
}

/** Has Crossplane look at Azure now, rather than at its next poll. A provider that does not answer is not waited out. */
export async function refresh(management: Management, resources: readonly KubeObject[]): Promise<void> {
  const token = new Date().toISOString();
  const asking = resources.filter((resource) => !isPaused(resource));
  await Promise.all(asking.map((resource) => annotate(management, resource, { [RECONCILE_REQUEST]: token })));
  const uids = new Set(asking.map(({ metadata }) => metadata.uid));
  const started = Date.now();
  const wait = { what: "Crossplane to look at Azure", timeoutMs: 2 * LOOK_TIMEOUT, signal: management.context.signal };
  await waitFor<true>(wait, async () => {
    const behind = (await management.resources()).find(
      ({ metadata, status }) => uids.has(metadata.uid) && fieldsOf(status).lastHandledReconcileAt !== token,
    );
    return behind && Date.now() - started < LOOK_TIMEOUT ? { pending: titleOf(behind) } : { done: true };
  });
}

export async function annotate(
  { client }: Management,
  resource: ObjectHead,
  annotations: Record<string, string | null>,
): Promise<void> {
  await client.patch(resource, resource.metadata, { metadata: { annotations } });
}
