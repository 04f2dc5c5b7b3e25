import type { Finding } from "./finding.ts";

export interface FailureDetails {
  /** What the user can do about it. */
  fix?: string;
  /** The evidence: a tool's own error, an object's events. */
  detail?: string;
  findings?: readonly Finding[];
  cause?: unknown;
}

/** A failure that is explained to the user. Any other exception is a bug in slipway. */
export class SlipwayError extends Error {
  override readonly name: string = "SlipwayError";
  readonly fix: string | undefined;
  readonly detail: string | undefined;
  readonly findings: readonly Finding[];

  constructor(message: string, details: FailureDetails = {}) {
    super(message, { cause: details.cause });
    this.fix = details.fix;
    this.detail = details.detail;
    this.findings = details.findings ?? [];
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
