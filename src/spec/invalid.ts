import { SlipwayError } from "../diagnostics/error.ts";
import type { Finding } from "../diagnostics/finding.ts";
import { sortFindings } from "../diagnostics/format.ts";
import { withoutUrlCredentials } from "../diagnostics/url-credentials.ts";
import { counted } from "../diagnostics/words.ts";
import type { Problem } from "./written.ts";

export function specInvalid({ message, fix }: Problem, at: Finding["at"]): Finding {
  return { rule: "spec-invalid", severity: "error", message: withoutUrlCredentials(message), fix, at };
}

export function invalidSpec(file: string, findings: readonly Finding[]): SlipwayError {
  return new SlipwayError(`${file} has ${counted(findings.length, "mistake")}.`, { findings: sortFindings(findings) });
}
