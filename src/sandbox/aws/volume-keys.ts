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
  const described = kms<{ KeyMetadata: { KeyId: string; KeyState: string } }>("DescribeKey", { KeyId: key });
  const { KeyId, KeyState } = (await described.catch(() => undefined))?.KeyMetadata ?? {};
  if (KeyState !== "Enabled") return false;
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
