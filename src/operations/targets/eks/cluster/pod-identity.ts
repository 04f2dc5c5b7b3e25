import type { KubeClient } from "../../../../drivers/kubernetes/client.ts";
import { PODS } from "../../../../drivers/kubernetes/kinds.ts";
import type { State } from "../../../../drivers/opentofu/state.ts";
import { MINUTE, SECOND, waitFor } from "../../../../drivers/wait.ts";
import { objectAddress, type Pod } from "../../../../kubernetes/objects.ts";
import { type Context, step } from "../../../run/context.ts";
import { controllerOf, isReady } from "../../../upgrade/node-status.ts";

/** EKS injects this variable when a pod is created, and only if its service account already has an association. */
const INJECTED = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const RESTARTABLE = ["ReplicaSet", "StatefulSet", "DaemonSet"];

/** Evicts, one at a time, the pods that were created before their Pod Identity association: they would never get credentials. */
export async function restartPodsWithoutIdentity(context: Context, client: KubeClient, state: State): Promise<void> {
  const associations = [...state.resources].filter(([address]) =>
    address.startsWith("aws_eks_pod_identity_association."),
  );
  for (const [, { namespace, service_account: account }] of associations) {
    const pods = async (): Promise<Pod[]> => {
      const all = await client.list(PODS, {
        namespace: String(namespace),
        fieldSelector: `spec.serviceAccountName=${account}`,
      });
      return all.filter(
        (pod) =>
          !pod.metadata.deletionTimestamp && !isTerminated(pod) && RESTARTABLE.includes(controllerOf(pod)?.kind ?? ""),
      );
    };
    const before = await pods();
    if (!before.some(lacksCredentials)) continue;
    await step(
      context,
      `Restart the pods of ${namespace}/${account}, which lack Pod Identity credentials`,
      ({ waiting, progress }) => {
        const wait = {
          what: "pods with credentials",
          timeoutMs: 10 * MINUTE,
          intervalMs: SECOND,
          signal: context.signal,
        };
        return waitFor({ ...wait, onPending: waiting }, async () => {
          const now = await pods();
          const starting = now.find(
            (pod) => !isReady(pod) && !before.some(({ metadata }) => metadata.uid === pod.metadata.uid),
          );
          if (starting) return { pending: `${objectAddress(starting)} to be ready` };
          const next = now.find(lacksCredentials);
          if (!next) return { done: true };
          const outcome = await client.evict(next.metadata);
          if (outcome === "evicted") progress(`evicted ${objectAddress(next)}`);
          return {
            pending: outcome === "blocked" ? `the PodDisruptionBudget of ${objectAddress(next)}` : "its replacement",
          };
        });
      },
    );
  }
}

function lacksCredentials({ spec }: Pod): boolean {
  return !spec?.containers?.some(({ env = [] }) => env.some(({ name }) => name === INJECTED));
}

function isTerminated({ status }: Pod): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}
