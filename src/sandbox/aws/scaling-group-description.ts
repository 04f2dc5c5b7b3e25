import type { Ec2Instances, Instance } from "./instances.ts";
import type { ScalingGroup } from "./scaling-groups.ts";
import { autoScalingRole, type ScalingGroups } from "./scaling-groups.ts";

export function describeGroup(instances: Ec2Instances, groups: ScalingGroups, group: ScalingGroup): object {
  const { id, name, version } = group.template;
  const { MixedInstancesPolicy, ...described } = group.described;
  const specification = { LaunchTemplateId: id, LaunchTemplateName: name, Version: version };
  const Overrides = group.instanceTypes.map((InstanceType) => ({ InstanceType }));
  const given =
    typeof MixedInstancesPolicy === "object" && !Array.isArray(MixedInstancesPolicy) ? MixedInstancesPolicy : {};
  const distribution = {
    OnDemandAllocationStrategy: "prioritized",
    OnDemandBaseCapacity: 0,
    OnDemandPercentageAboveBaseCapacity: group.spot ? 0 : 100,
    SpotAllocationStrategy: "lowest-price",
  };
  const InstancesDistribution = Object.assign(distribution, given.InstancesDistribution);
  return {
    DefaultCooldown: 300,
    HealthCheckType: "EC2",
    HealthCheckGracePeriod: 0,
    NewInstancesProtectedFromScaleIn: false,
    TerminationPolicies: ["Default"],
    AvailabilityZones: [...new Set(groups.inService(group).map(({ zone }) => zone))],
    ServiceLinkedRoleARN: autoScalingRole(group),
    ...described,
    AutoScalingGroupName: group.name,
    AutoScalingGroupARN: group.arn,
    CreatedTime: group.createdAt,
    MinSize: group.min,
    MaxSize: group.max,
    DesiredCapacity: group.desired,
    VPCZoneIdentifier: group.subnets.join(","),
    Status: group.deleting ? "Delete in progress" : undefined,
    ...(MixedInstancesPolicy || Overrides.length > 0
      ? {
          MixedInstancesPolicy: {
            LaunchTemplate: { LaunchTemplateSpecification: specification, Overrides },
            InstancesDistribution,
          },
        }
      : { LaunchTemplate: specification }),
    Instances: describeInstances(instances, group),
    SuspendedProcesses: [...group.suspended].map((ProcessName) => ({ ProcessName })),
    Tags: describedTags(group),
  };
}

export function describeInstances(
  instances: Ec2Instances,
  { members, terminating, standby, template }: ScalingGroup,
): { InstanceId: string }[] {
  return [...members]
    .flatMap((id) => instances.get(id) ?? [])
    .map(({ id, type, zone, tags }: Instance) => ({
      InstanceId: id,
      InstanceType: type,
      AvailabilityZone: zone,
      LifecycleState: terminating.has(id) ? "Terminating" : standby.has(id) ? "Standby" : "InService",
      HealthStatus: "Healthy",
      ProtectedFromScaleIn: false,
      LaunchTemplate: {
        LaunchTemplateId: tags["aws:ec2launchtemplate:id"],
        LaunchTemplateName: template.name,
        Version: tags["aws:ec2launchtemplate:version"],
      },
    }));
}

export function describedTags({ name, tags }: ScalingGroup): { ResourceId: string; Key: string; Value: string }[] {
  return tags.map((tag) => ({ ...tag, ResourceId: name, ResourceType: "auto-scaling-group" }));
}
