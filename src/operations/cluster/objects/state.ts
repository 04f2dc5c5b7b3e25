import type { KubeObject } from "../../../kubernetes/objects.ts";

export type SyncStatus =
  | "same"
  | "create"
  | "update"
  /** The spec is as it was applied, and the object is not. */
  | "drift"
  /** It exists without the platform's label. */
  | "foreign"
  /** A namespace, or an identity's service account, that slipway uses but does not manage. */
  | "preexisting";

export interface ObjectState {
  desired: KubeObject;
  live: KubeObject | undefined;
  syncStatus: SyncStatus;
  /** Why a Job that has run before runs again. */
  rerun?: string;
}

export function needsApply({ syncStatus }: ObjectState): boolean {
  return syncStatus !== "same" && syncStatus !== "preexisting";
}
