import type { Filter, RouteTable } from "@aws-sdk/client-ec2";

/** The input of a `Describe…` call with one filter. */
export function by(Name: string, ...Values: (string | undefined)[]): { Filters: Filter[] } {
  return { Filters: [{ Name, Values: Values.map((value) => value ?? "") }] };
}

/** Of a VPC's tables, the subnet's own, or else the main one. */
export function routeTableOf(tables: readonly RouteTable[], subnetId: string | undefined): RouteTable | undefined {
  return (
    tables.find(({ Associations }) => Associations?.some(({ SubnetId }) => SubnetId === subnetId)) ??
    tables.find(({ Associations }) => Associations?.some(({ Main }) => Main))
  );
}

/** A subnet is public if its route table leads to an internet gateway. */
export function isPublicSubnet(tables: readonly RouteTable[], subnetId: string | undefined): boolean {
  return routeTableOf(tables, subnetId)?.Routes?.some(({ GatewayId }) => GatewayId?.startsWith("igw-")) ?? false;
}
