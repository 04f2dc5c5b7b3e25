import { type Ingress, type KubeObject, objectAddress } from "../../../catalog/kubernetes-objects.ts";
import { APP_LABEL } from "../../../catalog/labels.ts";
import type { ObjectState } from "../objects/survey.ts";
import { pathsOf } from "./alb-rules.ts";
import { ALB, addressOf, albGroupOf, isAlb, isIngress } from "./entrances.ts";

/** Behind every route that slipway orders. */
const LAST_ORDER = "1000";

/** How the Ingresses that need applying get there without a failed request. */
export interface RouteChange {
  /** They send traffic nowhere new. */
  atOnce: ObjectState[];
  /** Forms that have the ALB make and fill the new target groups, and send nothing there yet. */
  warmUps: ObjectState[];
  /** They would take traffic from a route that serves, so they follow once their pods and targets are ready. */
  afterwards: ObjectState[];
}

/**
 * The controller points a rule at a new target group before it registers any target, and the ALB answers 503 until it
 * has. `live` are our Ingresses as they are now.
 */
export function stageRouteChange(changed: readonly ObjectState[], live: readonly KubeObject[]): RouteChange {
  const entry = (ingress: Ingress): string => (isAlb(ingress) ? `alb/${albGroupOf(ingress)}` : "other");
  const serving = new Set(live.flatMap((object) => (isIngress(object) && addressOf(object) ? [entry(object)] : [])));
  const addresses = new Set(live.map(objectAddress));
  // A route that gets TLS leaves the HTTP listener at once, so its redirect must take its place there at once.
  const redirectsServing = (ingress: Ingress): boolean =>
    addresses.has(objectAddress(ingress).replace(/-redirect$/, ""));
  const change: RouteChange = { atOnce: [], warmUps: [], afterwards: [] };
  for (const state of changed) {
    const { desired } = state;
    const before =
      state.live && isIngress(state.live) && !state.live.metadata.deletionTimestamp ? state.live : undefined;
    const generated = desired.metadata.labels?.[APP_LABEL] !== undefined;
    if (!isIngress(desired) || !generated || !serving.has(entry(desired))) {
      change.atOnce.push(state);
      continue;
    }
    const warmUp = isAlb(desired) ? warmUpForm(desired, before) : undefined;
    if (warmUp) change.warmUps.push({ ...state, desired: warmUp });
    if (warmUp) change.afterwards.push({ ...state, live: undefined });
    else (before || redirectsServing(desired) ? change.atOnce : change.afterwards).push(state);
  }
  return change;
}

function warmUpForm(desired: Ingress, before: Ingress | undefined): Ingress | undefined {
  const backends = pathsOf(desired).flatMap((path) => path.backends);
  if (backends.length === 0) return undefined;
  if (!before || before.metadata.annotations?.[`${ALB}group.order`] === LAST_ORDER) {
    return {
      ...desired,
      metadata: {
        ...desired.metadata,
        annotations: { ...desired.metadata.annotations, [`${ALB}group.order`]: LAST_ORDER },
      },
    };
  }
  const [rule] = desired.spec?.rules ?? [];
  const [path] = rule?.http?.paths ?? [];
  const used = pathsOf(before).flatMap((old) => old.backends.filter(({ weight }) => weight !== 0));
  const app = backends.find(({ service }) => service === desired.metadata.labels?.[APP_LABEL]);
  const fresh = backends.find(({ service }) => !used.some((old) => old.service === service));
  if (!rule || !path || !app || !fresh || fresh.service === app.service) return undefined;
  // A canary is added: it joins the rule with no weight.
  const targetGroups = [app, fresh].map(({ service, port }) => ({
    serviceName: service,
    servicePort: String(port),
    weight: service === app.service ? 100 : 0,
  }));
  const annotations = {
    ...desired.metadata.annotations,
    [`${ALB}actions.warm-up`]: JSON.stringify({ type: "forward", forwardConfig: { targetGroups } }),
  };
  const paths = [{ ...path, backend: { service: { name: "warm-up", port: { name: "use-annotation" } } } }];
  return {
    ...desired,
    metadata: { ...desired.metadata, annotations },
    spec: { ...desired.spec, rules: [{ ...rule, http: { paths } }] },
  };
}
