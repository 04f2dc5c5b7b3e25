import type { PersistentVolume } from "../../kubernetes/objects.ts";

/** Whether a CSI driver should now delete this PersistentVolume and the disk behind it. */
export function isReclaimable({ metadata, spec, status }: PersistentVolume, driver: string): boolean {
  const isDeletable = spec?.csi?.driver === driver && spec.persistentVolumeReclaimPolicy === "Delete";
  return isDeletable && status?.phase === "Released" && !metadata.deletionTimestamp;
}
