import type { Kind } from "../../../drivers/kubernetes/discovery.ts";
import { kindOf, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES } from "../../../drivers/kubernetes/kinds.ts";
import type { ObjectHead, PersistentVolume, PersistentVolumeClaim } from "../../../kubernetes/objects.ts";

export const VOLUME_KINDS: readonly Kind[] = [
  PERSISTENT_VOLUME_CLAIMS,
  PERSISTENT_VOLUMES,
  kindOf("snapshot.storage.k8s.io/v1", "VolumeSnapshot"),
  kindOf("snapshot.storage.k8s.io/v1", "VolumeSnapshotContent"),
];

/** A PersistentVolumeClaim, a PersistentVolume or a snapshot. */
export function isVolume({ kind }: Kind): boolean {
  return /^(PersistentVolume(Claim)?|Volume(Group)?Snapshot(Content)?)$/.test(kind);
}

export function isVolumeClaim(object: ObjectHead): object is PersistentVolumeClaim {
  return object.kind === "PersistentVolumeClaim";
}

export function isPersistentVolume(object: ObjectHead): object is PersistentVolume {
  return object.kind === "PersistentVolume";
}

export function isNamespace({ apiVersion, kind }: Kind): boolean {
  return apiVersion === "v1" && kind === "Namespace";
}

export function isCrd({ kind }: Kind): boolean {
  return kind === "CustomResourceDefinition";
}

/** Kinds whose deletion destroys data or cascades to foreign objects. slipway checks and deletes these itself; Helm never does. */
export function isGuarded(kind: Kind): boolean {
  return isVolume(kind) || isNamespace(kind) || isCrd(kind);
}

export function isCustomResource(kind: Kind): boolean {
  return /\..*\//.test(kind.apiVersion) && !/\.k8s\.io\//.test(kind.apiVersion) && !isVolume(kind);
}

/** A generic ephemeral volume is named POD-VOLUME, and is deleted with its pod. */
export function isEphemeral({ metadata }: ObjectHead): boolean {
  return (metadata.ownerReferences ?? []).some(
    ({ kind, name, controller }) => kind === "Pod" && controller && metadata.name.startsWith(`${name}-`),
  );
}
