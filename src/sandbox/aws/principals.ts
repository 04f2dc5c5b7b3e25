import { randomBytes } from "node:crypto";
import type { Credentials } from "../../drivers/aws/credentials.ts";
import { ACCOUNT, AwsError, type Principal, type RawRequest } from "./call.ts";
import { isSignedWith, type Signature } from "./signature.ts";

export const OWNER: Principal = {
  kind: "owner",
  account: ACCOUNT,
  name: "admin",
  arn: `arn:aws:iam::${ACCOUNT}:user/admin`,
  id: "AIDASANDBOXADMIN00000",
};

export const SERVICE: Principal = { ...OWNER, kind: "service", name: "root", arn: `arn:aws:iam::${ACCOUNT}:root` };

/** The ARN that STS and error messages give. */
export function callerArn({ kind, arn, account, name, sessionName }: Principal): string {
  return kind === "role" ? `arn:${arn.split(":")[1]}:sts::${account}:assumed-role/${name}/${sessionName}` : arn;
}

/** Every access key that the sandbox has issued. */
export class Keyring {
  readonly #keys = new Map<string, { keys: Credentials; principal: Principal }>();

  /** With a lifetime, the keys are a session's. */
  issue(principal: Principal, seconds?: number): Credentials {
    const keys: Credentials = {
      accessKeyId: `${seconds ? "ASIA" : "AKIA"}SANDBOX${randomBytes(5).toString("hex").slice(1).toUpperCase()}`,
      secretAccessKey: randomBytes(20).toString("hex"),
    };
    if (seconds) {
      keys.sessionToken = randomBytes(48).toString("base64url");
      keys.expiration = new Date(Date.now() + seconds * 1000);
    }
    this.add(keys, principal);
    return keys;
  }

  add(keys: Credentials, principal: Principal): void {
    this.#keys.set(keys.accessKeyId, { keys, principal });
  }

  revoke(accessKeyId: string): void {
    this.#keys.delete(accessKeyId);
  }

  /** Expires every session that STS issued. */
  expireSessions(): void {
    for (const { keys } of this.#keys.values()) {
      if (keys.expiration) keys.expiration = new Date(0);
    }
  }

  authenticate(request: RawRequest, signature: Signature): Principal {
    const known = this.#keys.get(signature.accessKeyId);
    if (!known || known.keys.sessionToken !== signature.sessionToken) throw unknownKey(signature.service);
    if (!isSignedWith(known.keys.secretAccessKey, request, signature)) {
      const message = "The request signature we calculated does not match the signature you provided.";
      throw new AwsError(signature.service === "ec2" ? "AuthFailure" : "SignatureDoesNotMatch", message, 403);
    }
    if (known.keys.expiration && known.keys.expiration.getTime() < Date.now()) {
      throw expiredSession(signature.service);
    }
    return known.principal;
  }
}

function expiredSession(service: string): AwsError {
  if (service === "ec2") return new AwsError("RequestExpired", "Request has expired.", 400);
  if (service === "s3") return new AwsError("ExpiredToken", "The provided token has expired.", 400);
  const code = service === "eks" ? "ExpiredTokenException" : "ExpiredToken";
  return new AwsError(code, "The security token included in the request is expired", 403);
}

function unknownKey(service: string): AwsError {
  if (service === "ec2")
    return new AwsError("AuthFailure", "AWS was not able to validate the provided credentials", 401);
  const code = service === "s3" ? "InvalidAccessKeyId" : "InvalidClientTokenId";
  return new AwsError(code, "The security token included in the request is invalid.", 403);
}
