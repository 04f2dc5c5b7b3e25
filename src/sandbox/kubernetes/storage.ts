import { kindOf } from "../../drivers/kubernetes/kinds.ts";
import type { PersistentVolume, PersistentVolumeClaim, StorageClass } from "../../kubernetes/objects.ts";

export const CLAIMS = kindOf<PersistentVolumeClaim>("v1", "PersistentVolumeClaim");
export const VOLUMES = kindOf<PersistentVolume>("v1", "PersistentVolume");
export const CLASSES = kindOf<StorageClass>("storage.k8s.io/v1", "StorageClass");

/** Whether a CSI driver should now delete this PersistentVolume and the disk behind it. */
export function isReclaimable({ metadata, spec, status }: PersistentVolume, driver: string): boolean {
  const isDeletable = spec?.csi?.driver === driver && spec.persistentVolumeReclaimPolicy === "Delete";
  return isDeletable && status?.phase === "Released" && !metadata.deletionTimestamp;
}
