import type { BucketLocationConstraint } from "@aws-sdk/client-s3";
import { SlipwayError } from "../../diagnostics/error.ts";
import { type Aws, awsCode, unlessNotFound } from "./clients.ts";

/** One S3 bucket that holds OpenTofu state. `aws` is in the bucket's region. */
export class StateBucket {
  readonly name: string;
  readonly #aws: Aws;

  constructor(aws: Aws, name: string) {
    this.#aws = aws;
    this.name = name;
  }

  /** The object's text and the time of its last change, or what is missing. */
  async read(key: string): Promise<{ text: string; modified: Date | undefined } | { missing: "bucket" | "object" }> {
    const { client, sdk } = await this.#aws.s3();
    try {
      const { Body, LastModified } = await client.send(new sdk.GetObjectCommand({ Bucket: this.name, Key: key }));
      return { text: (await Body?.transformToString()) ?? "", modified: LastModified };
    } catch (error) {
      if (awsCode(error) === "NoSuchBucket") return { missing: "bucket" };
      if (awsCode(error) === "NoSuchKey") return { missing: "object" };
      throw this.#explained(error, key);
    }
  }

  /** False if an object is there and is not to be replaced. */
  async write(key: string, text: string, existing: "keep" | "replace"): Promise<boolean> {
    const { client, sdk } = await this.#aws.s3();
    const IfNoneMatch = existing === "keep" ? "*" : undefined;
    const object = { Bucket: this.name, Key: key, Body: text, ContentType: "application/json", IfNoneMatch };
    try {
      await client.send(new sdk.PutObjectCommand(object));
      return true;
    } catch (error) {
      if (awsCode(error) === "PreconditionFailed") return false;
      throw this.#explained(error, key);
    }
  }

  async remove(key: string): Promise<void> {
    const { client, sdk } = await this.#aws.s3();
    await unlessNotFound(client.send(new sdk.DeleteObjectCommand({ Bucket: this.name, Key: key })));
  }

  /** Makes the bucket versioned, encrypted and private. It can be run again after an interruption. */
  async create(): Promise<void> {
    const { client, sdk } = await this.#aws.s3();
    const Bucket = this.name;
    // The SDK lists the regions that it knows; S3 takes any. It refuses the name of its first one.
    const LocationConstraint = this.#aws.region as BucketLocationConstraint;
    const CreateBucketConfiguration = this.#aws.region === "us-east-1" ? undefined : { LocationConstraint };
    try {
      await client.send(new sdk.CreateBucketCommand({ Bucket, CreateBucketConfiguration }));
    } catch (error) {
      if (awsCode(error) !== "BucketAlreadyOwnedByYou") throw this.#explained(error, "");
    }
    await sdk.waitUntilBucketExists({ client, minDelay: 1, maxWaitTime: 120 }, { Bucket });
    const PublicAccessBlockConfiguration = {
      BlockPublicAcls: true,
      BlockPublicPolicy: true,
      IgnorePublicAcls: true,
      RestrictPublicBuckets: true,
    };
    const Rules = [{ ApplyServerSideEncryptionByDefault: { SSEAlgorithm: "AES256" as const } }];
    await client.send(new sdk.PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
    await client.send(new sdk.PutPublicAccessBlockCommand({ Bucket, PublicAccessBlockConfiguration }));
    await client.send(new sdk.PutBucketEncryptionCommand({ Bucket, ServerSideEncryptionConfiguration: { Rules } }));
  }

  #explained(error: unknown, key: string): unknown {
    const where = `s3://${this.name}/${key}`;
    switch (awsCode(error)) {
      case "PermanentRedirect":
      case "AuthorizationHeaderMalformed":
      case "IllegalLocationConstraintException":
        return new SlipwayError(`The state bucket ${this.name} is not in ${this.#aws.region}.`, {
          fix: "Set eks.state.region to the bucket's region.",
        });
      case "AccessDenied":
      case "BucketAlreadyExists":
        return new SlipwayError(`Access to ${where} is denied. Bucket names are global, so it may be someone else's.`, {
          fix: "Allow s3:ListBucket on it, and s3:GetObject, PutObject and DeleteObject on its objects; or name another bucket.",
        });
      default:
        return error;
    }
  }
}
