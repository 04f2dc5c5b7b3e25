import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { CONFIG_MAPS } from "../../../drivers/kubernetes/kinds.ts";
import { recordName, writeInventory } from "../../cluster/inventory.ts";
import { OWNER_ANNOTATION, type OwnerRecord } from "./index.ts";

/** An annotation of the inventory, so that it lasts exactly as long as anything of the platform is in the cluster. */
export function ownerInCluster(client: KubeClient, platform: string): OwnerRecord {
  const name = recordName(platform);
  return {
    where: `the annotation ${OWNER_ANNOTATION} of the ConfigMap ${name.namespace}/${name.name}`,
    read: async () => (await client.get(CONFIG_MAPS, name))?.metadata.annotations?.[OWNER_ANNOTATION],
    async write(json: string): Promise<void> {
      const inventory = await client.get(CONFIG_MAPS, name);
      if (inventory?.metadata.annotations?.[OWNER_ANNOTATION] === json) return;
      if (!inventory) await writeInventory(client, platform, { objects: [], releases: [] });
      // Under a field manager of its own, it survives each apply of the inventory.
      const patch = { metadata: { annotations: { [OWNER_ANNOTATION]: json } } };
      await client.patch(CONFIG_MAPS, name, patch, { fieldManager: "slipway-owner" });
    },
  };
}
