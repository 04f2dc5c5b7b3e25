import ipaddr from "ipaddr.js";
import type { Instance } from "../instances.ts";

/** `id` is an instance's, or the address of a pod, which comes from the subnet of its node. */
export function zoneOfTarget(instances: readonly Instance[], vpcId: string, id: string): string | undefined {
  const address = ipaddr.IPv4.isValid(id) ? ipaddr.IPv4.parse(id) : undefined;
  return instances.find(({ id: instanceId, subnet: { VpcId, CidrBlock = "" } }) =>
    address ? VpcId === vpcId && address.match(ipaddr.IPv4.parseCIDR(CidrBlock)) : instanceId === id,
  )?.zone;
}
