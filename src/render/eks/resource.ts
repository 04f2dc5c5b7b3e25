import { partitionOf } from "../../catalog/aws-regions.ts";
import type { EksModel } from "../../model/eks/model.ts";
import { ADDRESS_TAG } from "../../model/tags.ts";
import { addressOf, type Block, block, type Draft, type Expression, type HclObject, ref } from "../hcl/tree.ts";

export const CLUSTER = "aws_eks_cluster.main";

export interface Extras {
  comment?: string;
  tags?: HclObject;
  lifecycle?: Draft[string];
  /** What it must wait for, beyond what it refers to. */
  after?: readonly Block[];
  /** Why it waits. */
  because?: string;
}

/** A resource that takes tags. The provider adds the platform's. */
export function resource(type: string, name: string, draft: Draft, extras: Extras = {}): Block {
  return untagged(type, name, { ...draft, tags: { ...extras.tags, [ADDRESS_TAG]: `${type}.${name}` } }, extras);
}

export function untagged(type: string, name: string, draft: Draft, extras: Extras = {}): Block {
  const { comment, lifecycle, after = [], because } = extras;
  const dependsOn = after.length > 0 ? after.map((other) => attribute(other)) : undefined;
  const result = block("resource", [type, name], { ...draft, lifecycle, depends_on: dependsOn }, comment);
  if (dependsOn && because) result.body.comments.depends_on = because;
  return result;
}

/** A reference to a resource or data source, or to something of it. */
export function attribute(of: Block, path?: string): Expression {
  return ref(path ? `${addressOf(of)}.${path}` : (addressOf(of) ?? ""));
}

export function cluster(path: string): Expression {
  return ref(`${CLUSTER}.${path}`);
}

/** A name as the last part of an address. */
export function identifier(name: string): string {
  return name.replace(/\W/g, "_").replace(/^\d/, "_$&");
}

/** Offline, the account is whichever Terraform runs in. */
export function account(model: EksModel): string | Expression {
  return model.identity?.account ?? model.accountId ?? ref("data.aws_caller_identity.current.account_id");
}

export function arnPrefix({ region }: EksModel, service: string): string {
  return `arn:${partitionOf(region)}:${service}`;
}

export function unlessEmpty<T extends object>(items: T): T | undefined {
  return Object.keys(items).length > 0 ? items : undefined;
}
