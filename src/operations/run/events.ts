import type { Finding } from "../../diagnostics/finding.ts";

/** An operation's progress events. Steps may overlap; `step` names the one that an event belongs to. */
export type OperationEvent =
  | { type: "step-started"; step: string }
  /** What the step waits for now. */
  | { type: "step-waiting"; step: string; waitingFor: string }
  /** Something that the step has done, such as creating a resource. */
  | { type: "step-progress"; step: string; message: string }
  | { type: "step-finished"; step: string; milliseconds: number }
  | { type: "step-failed"; step: string; milliseconds: number }
  | { type: "stage-started"; stage: string }
  | { type: "stage-finished"; stage: string; milliseconds: number }
  | { type: "command"; argv: readonly string[] }
  | { type: "finding"; finding: Finding }
  | { type: "notice"; message: string };
