import { amazonId, zoneName } from "./eks-scalars.ts";
import { cidr, flag, integer, oneOf } from "./scalars.ts";
import { checked, converted, defaulted, distinct, either, list, optional, section } from "./structure.ts";

export type NetworkSpec = { serviceCidr?: string } & (
  | { kind: "own"; cidr: string; zones: number | string[] | undefined; nat: "single" | "per-zone" | "none" }
  | { kind: "existing"; vpcId: string; publicSubnets: string[]; privateSubnets: string[] }
);

const subnetIds = distinct(list(amazonId("subnet", "a subnet id")));

const networkFields = section({
  cidr: optional("The range of the VPC that slipway makes. The default is 10.0.0.0/16.", cidr({ min: 16, max: 28 })),
  zones: optional(
    "How many zones, or their names. The default is 2, or as many as the pools name.",
    either(integer({ min: 2, max: 6 }), distinct(list(zoneName, { min: 2, max: 6 }))),
  ),
  nat: optional(
    "NAT gateways for the private subnets. The default is `single`.",
    oneOf(["single", "per-zone", "none"]),
  ),
  vpcId: optional("A VPC that exists, instead of a new one.", amazonId("vpc", "a VPC id")),
  publicSubnets: optional("Its subnets for public load balancers and pools.", subnetIds),
  privateSubnets: optional("Its subnets for the control plane, the nodes and internal load balancers.", subnetIds),
  serviceCidr: optional(
    "The range of Services' addresses, fixed when the cluster is made. Left out, EKS chooses.",
    cidr({ min: 12, max: 24 }),
  ),
});

export const networkSchema = converted(networkFields, (network, report): NetworkSpec => {
  const { vpcId, serviceCidr, publicSubnets = [], privateSubnets = [] } = network;
  if (vpcId === undefined) {
    for (const key of ["publicSubnets", "privateSubnets"] as const) {
      if (network[key]) report([key], "Subnets that exist need their VPC.", "Add vpcId.");
    }
    const { cidr = "10.0.0.0/16", zones, nat = "single" } = network;
    return { kind: "own", cidr, zones, nat, serviceCidr };
  }
  for (const key of ["cidr", "zones", "nat"] as const) {
    if (network[key] === undefined) continue;
    report([key], `${key} is for a VPC that slipway makes, but vpcId names one that exists.`, "Keep one of the two.");
  }
  if (privateSubnets.length === 1 || privateSubnets.length + publicSubnets.length < 2) {
    const where = privateSubnets.length > 0 ? "privateSubnets" : "vpcId";
    report([where], "EKS needs subnets in two zones.", "List at least two in privateSubnets.");
  }
  publicSubnets.forEach((id, index) => {
    if (privateSubnets.includes(id)) report(["publicSubnets", index], `${id} is also private.`, "List it once.");
  });
  return { kind: "existing", vpcId, publicSubnets, privateSubnets, serviceCidr };
});

export const endpointSchema = checked(
  section({
    public: defaulted("`false` leaves only the private endpoint, inside the VPC.", flag(), true),
    publicCidrs: optional("Who may reach the public endpoint.", distinct(list(cidr(), { min: 1, max: 40 }))),
  }),
  ({ public: open, publicCidrs }, report) => {
    if (open && !publicCidrs) {
      report([], "Nothing says who may reach the API server.", "Add publicCidrs: [YOUR.IP/32], or public: false.");
    }
    if (!open && publicCidrs) report(["publicCidrs"], "There is no public endpoint to limit.", "Keep one of the two.");
    publicCidrs?.forEach((range, index) => {
      if (!/^(10|127|192\.168|172\.(1[6-9]|2\d|3[01]))\./.test(range)) return;
      report(
        ["publicCidrs", index],
        `${range} is a private range, which EKS refuses here.`,
        "Write the address that the internet sees. The VPC always reaches the private endpoint.",
      );
    });
  },
);
