import { SlipwayError } from "../../../diagnostics/error.ts";
import { getCallerIdentity } from "../../../drivers/aws/caller.ts";
import { Aws } from "../../../drivers/aws/clients.ts";
import { credentialSource, signInHint } from "../../../drivers/aws/credentials.ts";
import { MINUTE, SECOND } from "../../../drivers/wait.ts";
import type { Context } from "../../run/context.ts";

/** What OpenTofu gets to save its state and free its lock. */
const MARGIN = MINUTE;
const CHECK_INTERVAL = 15 * SECOND;
const LONGEST_SESSION = 36 * 60 * MINUTE;

/** The AWS clients of a run. Once their credentials have expired for good, the run stops rather than wait in vain. */
export function openAws(context: Context, hasBegun: () => boolean): Aws {
  const { variables } = context.environment;
  const region = context.loaded.spec.eks?.region ?? "";
  const credentials = credentialSource(variables, region, ({ message, detail }) => {
    if (hasBegun()) context.stop(new SlipwayError(message, { detail, fix: rerunHint(context) }));
  });
  return new Aws(variables, region, credentials);
}

/** Keys in the variables cannot be renewed. If their end is known, the run stops while it can still save its state. */
export function stopBeforeExpiry(context: Context): NodeJS.Timeout | undefined {
  const { variables } = context.environment;
  const left = Date.parse(variables.AWS_CREDENTIAL_EXPIRATION ?? "") - Date.now();
  // A time in the past belongs to earlier keys, since these have just worked.
  if (!variables.AWS_SESSION_TOKEN || !(left > 0 && left < LONGEST_SESSION)) return undefined;
  const message = `The AWS credentials expire at ${variables.AWS_CREDENTIAL_EXPIRATION}, so the run has stopped: ${signInHint(variables)}.`;
  const error = new SlipwayError(message, { fix: "Then run the same command again; it goes on from here." });
  return setTimeout(() => context.stop(error), Math.max(0, left - MARGIN)).unref();
}

/** The AWS provider retries EC2's refusal of an expired session until each resource's timeout. STS tells at once. */
export async function withSessionCheck<T>(aws: Aws, running: Promise<T>): Promise<T> {
  const check = async (): Promise<unknown> => (await aws.credentials()).sessionToken && getCallerIdentity(aws);
  // An expiry stops the run through `openAws`. Any other failure is the engine's to report.
  const timer = setInterval(() => check().catch(() => undefined), CHECK_INTERVAL);
  try {
    return await running;
  } finally {
    clearInterval(timer);
  }
}

function rerunHint({ loaded }: Context): string {
  const fromHere = loaded.spec.eks?.state ? " from this folder, which keeps any state that S3 refused" : "";
  return `Then run the same command again${fromHere}; it goes on from here.`;
}
