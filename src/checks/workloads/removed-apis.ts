import { type RemovedApi, removedApi } from "../../catalog/removed-apis.ts";
import { textOf } from "../../collections/fields.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { type KubeObject, objectAddress } from "../../kubernetes/objects.ts";
import { minorOf } from "../../kubernetes/versions.ts";
import { canMigrate } from "../../manifests/migrate/conversions.ts";
import { finding } from "../rules/index.ts";
import { about, addressOf, type Item, isLive, lastApplied } from "./read.ts";

/** The revision of a Helm release that its next upgrade starts from. */
export interface StoredRelease {
  name: string;
  namespace: string;
  revision: number;
  objects: readonly KubeObject[];
}

export function checkRemovedApis(objects: readonly Item[], kubernetes: string): Finding[] {
  return objects.flatMap((item) => {
    const own = removedBy(item.object, kubernetes);
    if (own) {
      const message = `${addressOf(item)} uses ${describeRemoval(own)}. On ${kubernetes} it cannot be applied.`;
      return [finding("api-removed", { ...about(item, "apiVersion"), message, fix: fixFor(own) })];
    }
    if (!isLive(item)) return [];
    const applied = removedBy(
      { apiVersion: textOf(lastApplied(item).apiVersion) ?? "", kind: item.object.kind },
      kubernetes,
    );
    if (!applied) return [];
    const message = `${addressOf(item)} was last applied as ${describeRemoval(applied)}. The object is unaffected, but on ${kubernetes} its file cannot be applied again.`;
    return [finding("api-removed", { ...about(item), severity: "warning", message, fix: fixFor(applied) })];
  });
}

/** Helm builds a release's stored objects before each upgrade and rollback, and fails on one that is not served. */
export function checkReleases(releases: readonly StoredRelease[], kubernetes: string): Finding[] {
  return releases.flatMap(({ name, namespace, revision, objects }) =>
    objects.flatMap((object) => {
      const api = removedBy(object, kubernetes);
      if (!api) return [];
      return finding("api-removed", {
        resource: `HelmRelease/${namespace}/${name}`,
        message: `Revision ${revision} of the Helm release ${namespace}/${name} contains ${objectAddress(object)} as ${describeRemoval(api)}. On ${kubernetes}, Helm could neither upgrade it nor roll it back.`,
        fix: `Upgrade the release to a chart that ${api.replacement ? `uses ${api.replacement}` : "drops it"} while the cluster still serves the old version. If it no longer does, use the mapkubeapis plugin.`,
      });
    }),
  );
}

function removedBy(object: { apiVersion: string; kind: string }, kubernetes: string): RemovedApi | undefined {
  const api = removedApi(object);
  return api && minorOf(api.removedIn) <= minorOf(kubernetes) ? api : undefined;
}

function describeRemoval({ apiVersion, removedIn }: RemovedApi): string {
  return `${apiVersion}, which Kubernetes ${removedIn} removed`;
}

function fixFor(api: RemovedApi): string {
  if (!api.replacement) return "Remove it, and use Pod Security Admission instead.";
  return `Use ${api.replacement}${canMigrate(api) ? "; `slipway migrate` rewrites the file" : ""}.`;
}
