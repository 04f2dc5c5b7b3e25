import { codeOf, messageOf, SlipwayError } from "../../diagnostics/error.ts";
import { coloursFor } from "../colours.ts";
import { findingsText } from "./findings.ts";

/** What went wrong, for someone on call. A stack trace is shown only on request. */
export function failureText(error: unknown, verbose: boolean): string {
  const { bold, red } = coloursFor(process.stderr);
  const headline = `${bold(red("Error:"))} ${messageOf(error)}`;
  if (error instanceof SlipwayError) {
    return [
      ...(error.findings.length > 0 ? [findingsText(error.findings, process.stderr), ""] : []),
      headline,
      ...(error.detail ? [error.detail.replace(/^/gm, "  │ ")] : []),
      ...(error.fix ? [`Fix: ${error.fix}`] : []),
    ].join("\n");
  }
  // The system's and the cloud's errors name their own cause, such as a full disk or a denied action.
  const explainsItself = codeOf(error) !== undefined || (error instanceof Error && "$metadata" in error);
  if (verbose && error instanceof Error) return `${headline}\n${error.stack}`;
  return explainsItself
    ? headline
    : `${headline}\nThis is a bug in slipway. --verbose shows the stack trace; please report it.`;
}
