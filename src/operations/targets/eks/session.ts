import { SlipwayError } from "../../../diagnostics/error.ts";
import { getCallerIdentity } from "../../../drivers/aws/caller.ts";
import { Aws } from "../../../drivers/aws/clients.ts";
import { credentialSource, signInHint } from "../../../drivers/aws/credentials.ts";
import { MINUTE, SECOND } from "../../../drivers/wait.ts";
import type { Context } from "../../run/context.ts";

/** The time that OpenTofu gets to save its state and release its lock. */
const MARGIN = MINUTE;
const CHECK_INTERVAL = 15 * SECOND;
const LONGEST_SESSION = 36 * 60 * MINUTE;

/** The AWS clients of a run. The run stops when their credentials have expired and cannot be renewed. */
export function openAws(context: Context, hasBegun: () => boolean): Aws {
  const { variables } = context.environment;
  const region = context.loaded.spec.eks?.region ?? "";
  const credentials = credentialSource(variables, region, ({ message, detail }) => {
    if (hasBegun()) context.stop(new SlipwayError(message, { detail, fix: rerunHint(context) }));
  });
  return new Aws(variables, region, credentials);
}

/**
 * Credentials in environment variables cannot be renewed. If their expiry is known, the run stops while it can still
 * save its state.
 */
export function stopBeforeExpiry(context: Context): NodeJS.Timeout | undefined {
  const { variables } = context.environment;
  const left = Date.parse(variables.AWS_CREDENTIAL_EXPIRATION ?? "") - Date.now();
  // An expiry in the past belongs to earlier credentials, since these have just worked.
  if (!variables.AWS_SESSION_TOKEN || !(left > 0 && left < LONGEST_SESSION)) return undefined;
  const message = `The AWS credentials expire at ${variables.AWS_CREDENTIAL_EXPIRATION}, so the run has stopped: ${signInHint(variables)}.`;
  const error = new SlipwayError(message, { fix: "Then run the same command again to resume." });
  return setTimeout(() => context.stop(error), Math.max(0, left - MARGIN)).unref();
}

/**
 * With an expired session, the AWS provider retries EC2 calls until each resource times out. STS reports the expiry at
 * once. `onRenewed` is called when AWS has refused our session early, and so presumably the engine's too.
 */
export async function withSessionCheck<T>(aws: Aws, running: Promise<T>, onRenewed: () => void): Promise<T> {
  let renewals = aws.credentials.renewals?.();
  const check = async (): Promise<void> => {
    if ((await aws.credentials()).sessionToken) await getCallerIdentity(aws);
    if (renewals !== aws.credentials.renewals?.()) onRenewed();
    renewals = aws.credentials.renewals?.();
  };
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
  return `Then run the same command again${fromHere} to resume.`;
}
