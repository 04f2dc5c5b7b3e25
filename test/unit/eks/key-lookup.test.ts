import * as kms from "@aws-sdk/client-kms";
import { expect, test } from "vitest";
import { ADDRESS_TAG, PLATFORM_TAG } from "../../../src/model/tags.ts";
import { lookupsFor } from "../../../src/operations/targets/eks/recovery/lookups.ts";

const address = "aws_kms_key.main";

/** Looks for the platform's key in an account whose first key fails ListResourceTags with this error. */
function findKey(name) {
  const tags = Object.entries({ [PLATFORM_TAG]: "shop", [ADDRESS_TAG]: address });
  const send = async ({ input }) => {
    if (input.KeyId === "first") throw Object.assign(new Error(name), { name, $metadata: {} });
    return { Tags: tags.map(([TagKey, TagValue]) => ({ TagKey, TagValue })), KeyMetadata: { Enabled: true } };
  };
  const sdk = { ...kms, paginateListKeys: () => [{ Keys: [{ KeyId: "first" }, { KeyId: "second" }] }] };
  return lookupsFor({ kms: async () => ({ client: { send }, sdk }) }, "shop").aws_kms_key({ address });
}

test.each(["AccessDeniedException", "NotFoundException"])("recovery skips a KMS key that answers %s", async (name) => {
  expect(await findKey(name)).toMatchObject({ importId: "second" });
});

test("recovery fails when KMS is throttled, since the unread key may be the platform's", async () => {
  await expect(findKey("ThrottlingException")).rejects.toThrow("ThrottlingException");
});
