import { ACCOUNT } from "./call.ts";
import type { Moto } from "./moto.ts";
import { decide } from "./policy.ts";

/**
 * Whether a service-linked role may encrypt a volume with a key. No IAM policy can be put on such a role, so only the
 * key's policy or a grant can let it. A key of another account is always allowed.
 */
export async function mayEncryptWith(moto: Moto, region: string, key: string, role: string): Promise<boolean> {
  if (key.includes("alias/aws/") || (key.startsWith("arn:") && key.split(":")[4] !== ACCOUNT)) return true;
  const kms = <T>(action: string, input: object): Promise<T> =>
    moto.json("kms", region, `TrentService.${action}`, input);
  const KeyId = await enabledKeyId(moto, region, key);
  if (!KeyId) return false;
  const { Grants } = await kms<{ Grants: { GranteePrincipal: string }[] }>("ListGrants", { KeyId });
  if (Grants.some(({ GranteePrincipal }) => GranteePrincipal === role)) return true;
  const { Policy } = await kms<{ Policy: string }>("GetKeyPolicy", { KeyId, PolicyName: "default" });
  const context = {
    "kms:CallerAccount": ACCOUNT,
    "kms:ViaService": `ec2.${region}.amazonaws.com`,
    "kms:GrantIsForAWSResource": "true",
    "aws:PrincipalArn": role,
  };
  return ["kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext"].every(
    (action) =>
      decide([JSON.parse(Policy)], { action, resource: key, context, principal: { AWS: [role] } }) === "allowed",
  );
}

/** Undefined if the KMS key does not exist, or is not enabled. */
export async function enabledKeyId(moto: Moto, region: string, KeyId: string | undefined): Promise<string | undefined> {
  type Described = { KeyMetadata: { KeyId: string; KeyState: string } };
  const key = await moto.json<Described>("kms", region, "TrentService.DescribeKey", { KeyId }).catch(() => undefined);
  return key?.KeyMetadata.KeyState === "Enabled" ? key.KeyMetadata.KeyId : undefined;
}
