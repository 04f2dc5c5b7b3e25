import { messageOf, SlipwayError } from "../../diagnostics/error.ts";
import { type Aws, awsCode, endpointOverride } from "./clients.ts";
import { signInHint } from "./credentials.ts";

export interface Caller {
  account: string;
  arn: string;
}

const BAD_CREDENTIALS = /InvalidClientTokenId|SignatureDoesNotMatch|UnrecognizedClient|AuthFailure/;

/** The caller's AWS identity. It is the first call of every run, so invalid credentials are reported here. */
export async function getCallerIdentity(aws: Aws): Promise<Caller> {
  const { client, sdk } = await aws.sts();
  try {
    const { Account = "", Arn = "" } = await client.send(new sdk.GetCallerIdentityCommand());
    return { account: Account, arn: Arn };
  } catch (cause) {
    if (cause instanceof SlipwayError) throw cause;
    const code = awsCode(cause) ?? "";
    if (BAD_CREDENTIALS.test(code)) {
      const state = `are not valid in ${aws.region} (${code})`;
      throw new SlipwayError(`The AWS credentials ${state}: ${signInHint(aws.variables)}.`, { cause });
    }
    const where = endpointOverride(aws.variables, "STS") ?? aws.region;
    throw new SlipwayError(`AWS cannot be reached at ${where}: ${messageOf(cause)}.`, { cause });
  }
}
