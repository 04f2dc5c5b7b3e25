import { kindOf } from "../../../drivers/kubernetes/kinds.ts";
import type { ObjectHead } from "../../../kubernetes/objects.ts";
import type { TargetType } from "../../../routing/alb/table.ts";

export type TargetGroupBinding = Pick<ObjectHead, keyof ObjectHead> & {
  spec: {
    targetGroupARN: string;
    targetType?: TargetType;
    serviceRef: { name: string; port: number | string };
    vpcID?: string;
    nodeSelector?: unknown;
    networking?: {
      ingress?: {
        from: { securityGroup?: { groupID: string } }[];
        ports: { protocol?: string; port?: number | string }[];
      }[];
    };
  };
  status?: { observedGeneration?: number };
};

export const BINDINGS = kindOf<TargetGroupBinding>("elbv2.k8s.aws/v1beta1", "TargetGroupBinding");
export const CLASS_PARAMS = kindOf("elbv2.k8s.aws/v1beta1", "IngressClassParams");

export function readinessGateOf({ metadata }: TargetGroupBinding): string {
  return `target-health.elbv2.k8s.aws/${metadata.name}`;
}
