import { PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, STORAGE_CLASSES } from "../../../drivers/kubernetes/kinds.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import { reconcileEach, reconcileLoop } from "../../kubernetes/reconcile.ts";
import type { SimulatedCluster } from "../../kubernetes/simulated-cluster.ts";
import { isReclaimable } from "../../kubernetes/storage.ts";

const DRIVER = "disk.csi.azure.com";

export function diskClasses(): KubeObject[] {
  return ["default", "managed-csi", "managed-csi-premium"].map((name) => ({
    ...STORAGE_CLASSES,
    metadata: { name, annotations: { "storageclass.kubernetes.io/is-default-class": String(name === "default") } },
    provisioner: DRIVER,
    reclaimPolicy: "Delete",
    volumeBindingMode: "WaitForFirstConsumer",
  }));
}

/** Stands in for the Azure Disk CSI driver. Gives the ids of the disks in the node resource group, kept up to date. */
export async function startDiskDriver(plane: SimulatedCluster, nodeGroupId: string): Promise<ReadonlySet<string>> {
  const disks = new Set<string>();
  const [claims, volumes, classes] = await Promise.all([
    plane.informer(PERSISTENT_VOLUME_CLAIMS),
    plane.informer(PERSISTENT_VOLUMES),
    plane.informer(STORAGE_CLASSES),
  ]);
  const trigger = reconcileLoop(plane, DRIVER, async () => {
    const released = volumes.list().filter((volume) => isReclaimable(volume, DRIVER));
    await reconcileEach(released, async ({ metadata, spec }) => {
      disks.delete(spec?.csi?.volumeHandle ?? "");
      await plane.client.delete(PERSISTENT_VOLUMES, metadata);
    });
    await reconcileEach(claims.list(), async ({ metadata, spec }) => {
      const storageClass = classes.get({ name: spec?.storageClassName ?? "" });
      const name = `pvc-${metadata.uid}`;
      const volumeHandle = `${nodeGroupId}/providers/Microsoft.Compute/disks/${name}`;
      const waits =
        storageClass?.volumeBindingMode === "WaitForFirstConsumer" &&
        !metadata.annotations?.["volume.kubernetes.io/selected-node"];
      if (storageClass?.provisioner !== DRIVER || waits || spec?.volumeName || disks.has(volumeHandle)) return;
      await plane.client.create({
        ...PERSISTENT_VOLUMES,
        metadata: { name, annotations: { "pv.kubernetes.io/provisioned-by": DRIVER } },
        spec: {
          capacity: spec?.resources?.requests,
          accessModes: spec?.accessModes,
          volumeMode: spec?.volumeMode,
          storageClassName: storageClass.metadata.name,
          persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
          claimRef: {
            ...PERSISTENT_VOLUME_CLAIMS,
            name: metadata.name,
            namespace: metadata.namespace,
            uid: metadata.uid,
          },
          csi: { driver: DRIVER, volumeHandle },
        },
      });
      disks.add(volumeHandle);
    });
  });
  for (const informer of [claims, volumes, classes]) informer.onChange(trigger);
  return disks;
}
