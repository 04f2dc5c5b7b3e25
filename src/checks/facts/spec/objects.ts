import type { Finding, SourceRange } from "../../../diagnostics/finding.ts";
import type { Path } from "../../../diagnostics/source.ts";
import type { Sourced } from "../../../diagnostics/sourced.ts";
import { APP_LABEL } from "../../../kubernetes/labels.ts";
import { type KubeObject, objectAddress } from "../../../kubernetes/objects.ts";
import type { Observed } from "../../../model/eks/observed.ts";
import type { Model } from "../../../model/model.ts";
import type { LoadedSpec } from "../../../spec/loaded.ts";
import { checkAks } from "../../aks/platform.ts";
import { checkEks } from "../../eks/index.ts";
import { checkStorage } from "../../eks/storage.ts";
import { documentationRanges } from "../../infrastructure/endpoint.ts";
import { checkObjects, type ObjectFacts } from "../../objects.ts";
import { placeholderFindings } from "../../placeholders.ts";
import { unreachableChallenges } from "../../routes/acme-challenges.ts";
import { splitHosts } from "../../routes/split-hosts.ts";

export interface Platform {
  loaded: LoadedSpec;
  /** Undefined where slipway makes no infrastructure, or to check the objects alone. */
  model?: Model | undefined;
  /** The Model that was last applied. */
  previous?: Model | undefined;
  /** What the cloud was asked; nothing when offline. */
  observed?: Observed | undefined;
  /** What `renderCluster` gave; none to check the infrastructure alone. */
  objects?: readonly KubeObject[];
  /** The date that support windows are judged against, as YYYY-MM-DD. */
  today: string;
}

/** Every rule that a spec can break. Nothing is lifted here: see `withoutAllowed`. */
export function checkPlatform(platform: Platform): Finding[] {
  return [...checkTarget(platform), ...checkObjects(objectFactsOf(platform.loaded, platform.objects ?? []))];
}

/** The rules that read the spec or the infrastructure, and not the objects. */
export function checkTarget({ loaded, model, previous, observed = {}, objects = [], today }: Platform): Finding[] {
  const general = [
    ...placeholderFindings(loaded),
    ...unreachableChallenges(loaded),
    ...splitHosts(loaded),
    ...documentationRanges(
      loaded.spec.aks?.endpoint?.publicCidrs,
      { at: loaded.locate(["aks", "endpoint", "publicCidrs"]) },
      "nobody could reach the Kubernetes API from it",
    ),
  ];
  if (model?.target !== "eks") return [...general, ...(model ? checkAks(loaded, model, today) : [])];
  const before = previous?.target === "eks" ? previous : undefined;
  const platform = { loaded, model, previous: before, observed, today };
  return [...general, ...checkEks(platform, objects), ...checkStorage(platform, tracedToSpec(loaded, objects))];
}

export function objectFactsOf(loaded: LoadedSpec, objects: readonly KubeObject[]): ObjectFacts {
  const { kubernetes, ingress, eks } = loaded.spec;
  const nginxController = ingress?.nginx?.controller ?? (eks || ingress?.alb ? undefined : "traefik");
  return { objects: tracedToSpec(loaded, objects), kubernetes, nginxController, complete: false };
}

/** Gives each rendered object the place that made it: its own file under `manifests`, or its app in the spec. */
export function tracedToSpec(loaded: LoadedSpec, objects: readonly KubeObject[]): Sourced<KubeObject>[] {
  const written = new Map(loaded.manifests.map(({ object, locate }) => [objectAddress(object), locate]));
  return objects.map((object) => {
    const { kind, metadata } = object;
    const own = written.size > 0 && (written.get(objectAddress(object)) ?? written.get(`${kind}/${metadata.name}`));
    return { object, locate: own || ((): SourceRange | undefined => loaded.locate(specPath(object), "key")) };
  });
}

function specPath({ kind, metadata }: KubeObject): Path {
  const app = metadata.labels?.[APP_LABEL];
  if (app === undefined) return ["ingress"];
  return kind === "Ingress" ? ["apps", app, "routes"] : ["apps", app];
}
