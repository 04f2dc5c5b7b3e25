import type { Finding } from "../../diagnostics/finding.ts";
import type { Path } from "../../diagnostics/source.ts";
import { quoted } from "../../diagnostics/words.ts";
import type { EksPlatformFacts } from "../facts/spec/eks.ts";
import { finding } from "../rules/index.ts";

const RESERVED = /^(aws:|eks:|slipway\.dev\/|kubernetes\.io\/cluster\/|karpenter\.(sh|k8s\.aws)\/)/i;
/** AWS takes 50 on a resource; slipway, EKS and Auto Scaling put up to this many fewer of their own on an instance. */
const MAX_TAGS = 36;

export function checkTags({ loaded, model }: EksPlatformFacts): Finding[] {
  const each = (tags: Record<string, string>, path: Path): Finding[] =>
    Object.entries(tags).flatMap(([key, value]) => {
      const at = loaded.locate([...path, key], "key");
      if (RESERVED.test(key)) {
        const message = `The tag ${quoted(key)} is reserved for AWS or slipway.`;
        return finding("spec-invalid", { at, message, fix: "Use another key." });
      }
      if (isPlain(key + value)) return [];
      const message = `The tag ${quoted(key)} has characters that EC2 accepts but IAM rejects, so the IAM roles could not be created.`;
      const fix = "Use only letters, digits, spaces and _ . : / = + - @.";
      return finding("spec-invalid", { at, message, fix, severity: "warning" });
    });
  const overLimit = model.pools.find(({ tags }) => Object.keys({ ...model.tags, ...tags }).length > MAX_TAGS);
  const tooMany = (name: string): Finding =>
    finding("spec-invalid", {
      at: loaded.locate(["tags"], "key"),
      message: `Pool "${name}" has more than ${MAX_TAGS} tags. With AWS's and slipway's own, an instance may exceed its limit of 50.`,
      fix: "Remove some.",
      severity: "warning",
    });
  return [
    ...each(model.tags, ["tags"]),
    ...model.pools.flatMap(({ name, tags }) => each(tags, ["eks", "pools", name, "tags"])),
    ...(overLimit ? [tooMany(overLimit.name)] : []),
  ];
}

function isPlain(text: string): boolean {
  // The Unicode classes take milliseconds to compile.
  return /^[\w .:/=+@-]*$/.test(text) || /^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$/u.test(text);
}
