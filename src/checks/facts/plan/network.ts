import { fieldsOf, textMapOf } from "../../../collections/fields.ts";
import type { Finding } from "../../../diagnostics/finding.ts";
import { listed } from "../../../diagnostics/words.ts";
import { contains, firstAddress, ipv4Range, overlap, prefixOf } from "../../../model/cidr.ts";
import { clusterTag, ROLE_TAGS } from "../../../model/eks/names.ts";
import { finding } from "../../rules/index.ts";
import type { Origin, SubnetFacts, VpcFacts } from "../infrastructure.ts";
import { Routing } from "./egress.ts";
import type { Links } from "./links.ts";
import type { Plan } from "./plan.ts";
import type { Resource } from "./resource.ts";

export interface Vpc extends VpcFacts {
  resource: Resource;
  subnets: SubnetFacts[];
}

export interface Network {
  vpcs: Vpc[];
  subnets: Map<Resource, { facts: SubnetFacts; vpc: Vpc | undefined }>;
}

export function originOf(plan: Plan, resource: Resource): Origin<string> {
  return { resource: resource.address, at: () => plan.place(resource) };
}

export function readNetwork(links: Links): Network {
  const { plan } = links;
  const routing = new Routing(links);
  const ranges = links.backwards(plan.managed("aws_vpc_ipv4_cidr_block_association"), ["vpc_id"], "aws_vpc");
  const endpoints = links.backwards(plan.ofType("aws_vpc_endpoint"), ["vpc_id"], "aws_vpc");
  const added = links.backwards(plan.managed("aws_ec2_tag"), ["resource_id"], "aws_subnet");
  const vpcs = new Map(
    plan.ofType("aws_vpc").map((resource): [Resource, Vpc] => {
      const cidrs = [resource, ...(ranges.of.get(resource) ?? [])].flatMap(
        (one) => ipv4Range(one.text("cidr_block")) ?? [],
      );
      const services = [...(endpoints.of.get(resource) ?? []), ...endpoints.lost].map((one) =>
        one.text("service_name"),
      );
      const known = resource.managed && services.every((service) => service !== undefined);
      const names = known
        ? services.map((service) => service.replace(/^(?:cn\.)?com\.amazonaws\.[^.]+\./, ""))
        : undefined;
      return [resource, { resource, cidrs, endpoints: names, subnets: [] }];
    }),
  );
  const subnets = plan.ofType("aws_subnet").map((resource) => {
    const owner = links.one(resource, ["vpc_id"], "aws_vpc");
    const vpc = owner && vpcs.get(owner);
    const assigns = resource.value("map_public_ip_on_launch");
    const facts: SubnetFacts = {
      origin: originOf(plan, resource),
      name: resource.address,
      cidr: ipv4Range(resource.text("cidr_block")),
      zone: resource.text("availability_zone") ?? resource.text("availability_zone_id"),
      freeAddresses: resource.number("available_ip_address_count"),
      tags: tagsOf(resource, [...(added.of.get(resource) ?? []), ...added.lost]),
      egress: routing.egressOf(resource, owner),
      assignsPublicIp: resource.unknown("map_public_ip_on_launch") ? undefined : assigns === true || assigns === "true",
    };
    vpc?.subnets.push(facts);
    return [resource, { facts, vpc }] as const;
  });
  return { vpcs: [...vpcs.values()], subnets: new Map(subnets) };
}

/** A value that is not yet known is taken to be right. */
function tagsOf(subnet: Resource, added: readonly Resource[]): Record<string, string> | undefined {
  if (subnet.unknowns("tags") === true || subnet.sensitive("tags") || added.some((tag) => !tag.text("key")))
    return undefined;
  return Object.fromEntries([
    ...textMapOf(subnet.value("tags_all")),
    ...textMapOf(subnet.value("tags")),
    ...Object.keys(fieldsOf(subnet.unknowns("tags"))).map((key) => [key, subnet.text("tags", key) ?? "1"]),
    ...added.map((tag) => [tag.text("key"), tag.text("value") ?? "1"]),
  ]);
}

function isForOthers({ tags = {} }: SubnetFacts, cluster: string | undefined): boolean {
  const clusters = Object.keys(tags).filter((key) => key.startsWith(clusterTag("")));
  return cluster !== undefined && clusters.length > 0 && !clusters.includes(clusterTag(cluster));
}

/** In a shared VPC, another cluster's subnets are no mistake as long as this one has two zones of its own. */
export function subnetsOfCluster(subnets: readonly SubnetFacts[], cluster: string | undefined): SubnetFacts[] {
  const served = Object.values(ROLE_TAGS).filter((role) => {
    const usable = subnets.filter(
      (subnet) => subnet.tags === undefined || (role in subnet.tags && !isForOthers(subnet, cluster)),
    );
    return new Set(usable.map(({ zone, name }) => zone ?? name)).size >= 2;
  });
  return subnets.filter(
    (subnet) => !isForOthers(subnet, cluster) || !served.some((role) => role in (subnet.tags ?? {})),
  );
}

/** With no role tag anywhere, the controller goes by the route tables, and old versions find nothing. */
export function checkUntagged({ resource, subnets }: Vpc, cluster: string | undefined): Finding[] {
  const [first] = subnets;
  const untagged = subnets.every(({ tags }) => tags && !Object.values(ROLE_TAGS).some((role) => role in tags));
  if (!first || !untagged || !resource.managed) return [];
  const where = { at: first.origin.at("tags"), resource: first.origin.resource };
  if (subnets.every((subnet) => isForOthers(subnet, cluster))) {
    const message = `The subnets of ${resource.address} are all tagged for other clusters only, so Ingresses of ${cluster} would get no address.`;
    return [finding("subnet-tags", { ...where, message })];
  }
  const message = `No subnet of ${resource.address} has the tag ${listed(Object.values(ROLE_TAGS))}. A load balancer controller before 2.12.1 finds no subnets without one.`;
  return [finding("subnet-tags", { ...where, message, severity: "warning" })];
}

/** In address order, a subnet can overlap only the widest one before it. */
export function checkSubnetRanges({ resource, subnets, cidrs = [] }: Vpc, allRangesKnown: boolean): Finding[] {
  const ranged = subnets
    .flatMap(({ cidr, name, origin }) =>
      cidr && !name.includes("data.aws_subnet.") ? [{ cidr, name, origin, start: firstAddress(cidr) }] : [],
    )
    .sort((a, b) => a.start - b.start || prefixOf(a.cidr) - prefixOf(b.cidr));
  let widest: (typeof ranged)[number] | undefined;
  return ranged.flatMap((subnet) => {
    const { cidr, name, origin } = subnet;
    const report = (message: string): Finding[] => [
      finding("cidr-overlap", { at: origin.at("range"), resource: name, message }),
    ];
    if (widest && overlap(widest.cidr, cidr))
      return report(`${name} (${cidr}) overlaps ${widest.name} (${widest.cidr}), which AWS refuses.`);
    widest = subnet;
    if (!allRangesKnown || cidrs.length === 0 || cidrs.some((range) => contains(range, cidr))) return [];
    return report(`${name} (${cidr}) lies outside ${resource.address} (${cidrs.join(", ")}), which AWS refuses.`);
  });
}
