import { statSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { messageOf, SlipwayError } from "../../diagnostics/error.ts";
import { decode } from "./text.ts";
import { writeAtomically } from "./write-atomically.ts";

/** Replaces a file's text in one step, keeping its encoding, line ends and mode. A link keeps pointing at it. */
export function rewriteText(path: string, original: Uint8Array, text: string): void {
  const before = decode(original);
  if (before.includes("\uFFFD")) {
    throw new SlipwayError(`${path} has bytes that are not UTF-8, which would be lost.`, { fix: "Save it as UTF-8." });
  }
  const encoding = getBOMEncoding(original);
  const saved = (encoding ? "\uFEFF" : "") + text.replaceAll("\n", /\r\n?|\n/.exec(before)?.[0] ?? "\n");
  const bytes = Buffer.from(saved, encoding?.startsWith("utf-16") ? "utf16le" : "utf8");
  try {
    writeAtomically(path, encoding === "utf-16be" ? bytes.swap16() : bytes, statSync(path).mode);
  } catch (cause) {
    throw new SlipwayError(`${path} could not be written (${messageOf(cause)}), and is unchanged.`, {
      fix: "Check the folder's permissions and the free space.",
      cause,
    });
  }
}
