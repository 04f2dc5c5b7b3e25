import type { ReleaseName, StoredRelease } from "../../../drivers/helm/releases.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import type { ReleaseTransition } from "../data/charts.ts";
import type { DataDecision } from "../data/decide.ts";

/** What a run is about to do to a cluster. */
export interface Transition {
  /** Ours, and no longer wanted. */
  objects: readonly KubeObject[];
  releases: readonly StoredRelease[];
  wanted: readonly KubeObject[];
  /** The releases that the spec has. */
  charts: readonly ReleaseTransition[];
  /** What else is deleted: a Job that is replaced, the routes on `down`. */
  alsoDeleted: readonly KubeObject[];
  /** Whether a release may be uninstalled although foreign objects use it. */
  superseded(release: StoredRelease): boolean;
  /** The cluster is about to be deleted, and its Namespaces and CRDs with it. */
  deletesCluster?: boolean;
}

export interface Kept {
  address: string;
  reason: string;
  object?: KubeObject;
  release?: StoredRelease;
  /** Foreign objects need it, so `--delete-volumes` does not delete it. */
  forOthers?: boolean;
}

/** What a run deletes, and what it keeps although the spec no longer has it. */
export interface Removals {
  objects: KubeObject[];
  releases: StoredRelease[];
  kept: Kept[];
  charts: ReleaseTransition[];
  /** What Helm deletes in an upgrade, since the chart no longer has it. */
  dropped: KubeObject[];
  /** The data that Helm would delete with a hook's object, which nothing can prevent. */
  hookData: { object: KubeObject; release: ReleaseName }[];
  /** The live objects of the releases that only slipway may delete. */
  excludedFromHelm: KubeObject[];
  /** Kept objects that a release has again, under another name or for the first time. */
  readopted: { object: KubeObject; release: ReleaseName }[];
  data: DataDecision;
}
