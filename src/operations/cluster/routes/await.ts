import { SlipwayError } from "../../../diagnostics/error.ts";
import type { ReleaseName } from "../../../drivers/helm/releases.ts";
import { MINUTE, SECOND, waitFor } from "../../../drivers/wait.ts";
import { type KubeEvent, type KubeObject, objectAddress } from "../../../kubernetes/objects.ts";
import type { Context, Step } from "../../run/context.ts";
import type { ClusterAccess } from "../../targets/target.ts";
import { objectKey } from "../inventory.ts";
import { describeWarnings, sentence, warningsOf } from "../rollouts/causes.ts";
import type { ExposedResource } from "./exposed-resources.ts";
import { controllerService } from "./nginx-controller.ts";
import { describePending, listExposed, type RouteState, routeStates } from "./states.ts";

/** An ALB takes about three minutes to come up, and an NLB's targets as long again. */
const ROUTES_TIMEOUT = 15 * MINUTE;
const ADDRESS_TIMEOUT = 8 * MINUTE;
/** New IAM permissions take some seconds to spread, so a controller's first refusals may pass. */
const REFUSAL_TIMEOUT = MINUTE;
const DIAGNOSE_INTERVAL = 3 * SECOND;
const REFUSALS = /^(FailedBuildModel|FailedDeployModel|FailedAddFinalizer|SyncLoadBalancerFailed)$/;

export interface RouteWait {
  wanted: readonly KubeObject[];
  /** Among them may be the controller whose load balancer the nginx routes wait for. */
  releases: readonly ReleaseName[];
  /** Told when the controller refuses an entrance; true if that has cleared something out of its way. */
  onRefusal?(exposed: ExposedResource): Promise<boolean>;
}

/** Waits until the wanted entrances serve, and gives them as they then are. */
export async function awaitRoutes(
  context: Context,
  cluster: ClusterAccess,
  step: Step,
  { wanted, releases, onRefusal }: RouteWait,
): Promise<ExposedResource[]> {
  const { client } = cluster;
  const keys = new Set(wanted.map(objectKey));
  const settled = new Set<string>();
  let waiting: RouteState[] = [];
  let diagnosed = Date.now();
  let refusal: { text: string; since: number; first: KubeEvent } | undefined;
  const explain = async (): Promise<string | undefined> =>
    (
      await describeWarnings(
        client,
        waiting.map(({ exposed }) => exposed),
      )
    ).join("\n") || undefined;
  const fix = cluster.balancers
    ? "Mend the cause, then run `slipway up` again."
    : "See that something in the cluster gives Services of type LoadBalancer an address, then run `slipway up` again.";

  const diagnose = async ({ exposed }: RouteState): Promise<void> => {
    diagnosed = Date.now();
    const latest = (await warningsOf(client, exposed)).findLast(({ reason = "" }) => REFUSALS.test(reason));
    if (!latest || (await onRefusal?.(exposed))) {
      refusal = undefined;
      return;
    }
    refusal = { since: Date.now(), first: latest, ...refusal, text: sentence(latest.reason, latest.message) };
    // An event stays for an hour. Only one that the controller has repeated while we watched is about the present.
    const repeated = latest.metadata.resourceVersion !== refusal.first.metadata.resourceVersion;
    if (!repeated || Date.now() - refusal.since < REFUSAL_TIMEOUT) return;
    throw new SlipwayError(`The controller keeps refusing ${objectAddress(exposed)}: ${refusal.text}`, {
      detail: await explain(),
      fix,
    });
  };

  const wait = {
    what: "the routes",
    timeoutMs: cluster.balancers ? ROUTES_TIMEOUT : ADDRESS_TIMEOUT,
    intervalMs: 300,
    signal: context.signal,
    onPending: step.waiting,
    explain,
    fix,
  };
  return waitFor<ExposedResource[]>(wait, async () => {
    const exposedResources = (await listExposed(cluster, context.loaded.spec.name)).filter((exposed) =>
      keys.has(objectKey(exposed)),
    );
    if (exposedResources.length < keys.size) {
      const present = new Set(exposedResources.map(objectKey));
      const gone = wanted.filter((object) => !present.has(objectKey(object))).map(objectAddress);
      throw new SlipwayError(`${gone[0]} was deleted while slipway waited for it.`, { fix: "Run `slipway up` again." });
    }
    const controller = await controllerService(client, releases);
    const states = await routeStates(
      cluster,
      controller ? [controller, ...exposedResources] : exposedResources,
      settled,
    );
    waiting = states.filter(({ pending }) => pending !== undefined);
    const [first] = waiting;
    if (!first) return { done: exposedResources };
    if (Date.now() - diagnosed > DIAGNOSE_INTERVAL) await diagnose(first);
    return { pending: `${describePending(waiting)}${refusal ? `; last warning: ${refusal.text}` : ""}` };
  });
}
