import type { LogGroup } from "@aws-sdk/client-cloudwatch-logs";
import { finding } from "../../../checks/rules/index.ts";
import type { Finding } from "../../../diagnostics/finding.ts";
import { unlessNotFound } from "../../../drivers/aws/clients.ts";
import { describeLogGroup, logGroupTags } from "../../../drivers/aws/describe.ts";
import { MINUTE } from "../../../drivers/wait.ts";
import type { EksModel } from "../../../model/eks/model.ts";
import { logGroupName } from "../../../model/eks/names.ts";
import { PLATFORM_TAG } from "../../../model/tags.ts";
import { block, ref } from "../../../render/hcl/tree.ts";
import type { EksPlatform } from "./platform.ts";

// EKS creates the control plane's log group whenever it has logs to deliver, even just after the cluster's deletion.

export const LOG_GROUP_ADDRESS = "aws_cloudwatch_log_group.cluster";
const DAY = 24 * 60 * MINUTE;

/** Adds an import to the next plan for a log group that exists outside the state, since creating it would fail. */
export async function importLogGroup(platform: EksPlatform, model: EksModel): Promise<Finding[]> {
  const { aws, state, context } = platform;
  const name = logGroupName(model);
  const group = state.resources.has(LOG_GROUP_ADDRESS) ? undefined : await describeLogGroup(aws, name);
  if (!group) return [];
  (await platform.engine()).include([block("import", [], { to: ref(LOG_GROUP_ADDRESS), id: name })]);
  const tags = await logGroupTags(aws, group);
  return importFindings(model, { ...group, tags }, context.permissions.adopt === true, Date.parse(context.today));
}

/** EKS's own group has no tags. Importing any group gives it our retention, which expires its older events. */
export function importFindings(
  model: EksModel,
  group: LogGroup & { tags: Record<string, string> },
  adopt: boolean,
  now: number,
): Finding[] {
  const { tags, storedBytes = 0, creationTime = now, retentionInDays = Number.POSITIVE_INFINITY } = group;
  if (tags[PLATFORM_TAG] === model.name) return [];
  const [name, days] = [logGroupName(model), model.cluster.logs.retentionDays];
  const foreign = finding("not-ours", {
    resource: LOG_GROUP_ADDRESS,
    message: `The log group ${name} exists, with another owner's tags. EKS would write this cluster's logs to it, and \`down\` would delete it.`,
    fix: "Choose another name for the platform, delete the log group, or take it over with `slipway up --adopt`.",
  });
  const expiring = finding("data-loss", {
    resource: LOG_GROUP_ADDRESS,
    message: `The log group ${name} holds the logs of an earlier cluster. With this platform's retention, those older than ${days} days are deleted.`,
    fix: "Export the logs and delete the log group, or pass --allow data-loss.",
  });
  const expires = storedBytes > 0 && days > 0 && retentionInDays > days && now - creationTime > days * DAY;
  return [...(Object.keys(tags).length > 0 && !adopt ? [foreign] : []), ...(expires ? [expiring] : [])];
}

/** After a destroy, deletes the log group again if EKS has recreated it. */
export async function deleteRecreatedLogGroup(platform: EksPlatform, model: EksModel): Promise<void> {
  const name = logGroupName(model);
  if (!(await describeLogGroup(platform.aws, name)) || (await platform.describeCluster())) return;
  const { client, sdk } = await platform.aws.logs();
  await unlessNotFound(client.send(new sdk.DeleteLogGroupCommand({ logGroupName: name })));
}
