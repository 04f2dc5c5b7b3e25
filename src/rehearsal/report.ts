import type { Finding } from "../diagnostics/finding.ts";
import type { PlanReport } from "../operations/report/reports.ts";

/** What stood in for something outside the spec. */
export interface StandIn {
  kind: string;
  /** As the spec names it. */
  reference: string;
  standIn: string;
}

export interface Tally {
  requests: number;
  failed: number;
}

/** A stage lasts until the next begins, and a request belongs to the stage in which it was sent. */
export interface RehearsedStage extends Tally {
  name: string;
  /** Seconds since the traffic began. */
  startsAt: number;
  seconds: number;
  /** The fewest ready replicas of each workload behind a route, by `namespace/name`. */
  fewestReady: Record<string, number>;
}

export interface RehearsedRoute extends Tally {
  /** Such as `alb/loja shop.example.com/api`. */
  route: string;
  /** The workloads that answered, by `namespace/name`. */
  workloads: string[];
  /** How many failed in each way: `503`, `ECONNRESET`. */
  errors: Record<string, number>;
  /** Why it got no traffic, if it got none. */
  skipped?: string;
}

/** One second of the rehearsal. */
export interface Moment extends Tally {
  at: number;
  /** The fewest ready replicas in that second, by `namespace/name`. */
  ready: Record<string, number>;
}

export interface Diagnosis {
  /** `Kind/namespace/name`, or a route whose workloads are not at fault. */
  resource: string;
  failed: number;
  message: string;
  fix: string;
}

export interface RehearsalReport extends Tally {
  name: string;
  /** No request and no stage failed. */
  passed: boolean;
  requestsPerSecond: number;
  /** Requests that were due and not sent, because too many earlier ones were still unanswered. */
  unsent: number;
  stages: RehearsedStage[];
  routes: RehearsedRoute[];
  diagnoses: Diagnosis[];
  standIns: StandIn[];
  /** Files that both specs read, whose edits were therefore not rehearsed. */
  sharedFiles: string[];
  series: Moment[];
  /** Absent if the change could not be planned. */
  plan?: PlanReport;
  /** What stopped the change. */
  error?: { stage: string; message: string; detail?: string; fix?: string; findings: Finding[] };
}
