import { formatDuration, SECOND } from "../wait.ts";
import { resourceType } from "./address.ts";

export type PlannedAction = "create" | "update" | "replace" | "delete";

export interface PlannedChange {
  address: string;
  action: PlannedAction;
  /** The resource differs from the state: it was changed outside the engine. */
  drifted: boolean;
}

export interface Diagnostic {
  severity: "error" | "warning";
  summary: string;
  detail?: string;
  address?: string;
  range?: { filename: string; start: { line: number; column: number } };
}

/** The part of the `-json` stream that we read. OpenTofu and Terraform write the same. */
interface Message {
  type?: string;
  diagnostic?: Diagnostic;
  change?: { resource: { addr: string }; action: string; importing?: unknown };
  hook?: { resource: { addr: string }; action?: string; elapsed_seconds?: number };
}

export interface RunListener {
  /** The resources that are being worked on. */
  waiting(text: string): void;
  progress(text: string): void;
}

const ACTIONS: readonly PlannedAction[] = ["create", "update", "replace", "delete"];
const DONE: Record<string, string> = { create: "created", update: "updated", delete: "deleted" };

/** Gathers what one run of the engine reports. */
export class RunReport {
  readonly diagnostics: Diagnostic[] = [];
  /** Lines that are not JSON, such as a crash's. */
  readonly plainLines: string[] = [];
  readonly #planned = new Map<string, PlannedAction>();
  readonly #drifted = new Set<string>();
  readonly #inProgress = new Set<string>();
  readonly #listener: RunListener | undefined;

  constructor(listener?: RunListener) {
    this.#listener = listener;
  }

  get changes(): PlannedChange[] {
    return [...this.#planned]
      .map(([address, action]) => ({ address, action, drifted: this.#drifted.has(address) }))
      .sort((a, b) => (a.address < b.address ? -1 : 1));
  }

  read(line: string): void {
    const message = parse(line);
    if (!message) {
      if (line.trim()) this.plainLines.push(line);
      return;
    }
    const { type, diagnostic, change, hook } = message;
    if (diagnostic) this.diagnostics.push(diagnostic);
    else if (change && type === "resource_drift") this.#drifted.add(change.resource.addr);
    else if (change && type === "planned_change") {
      // Taking an existing resource into the state is a change that must be shown and applied.
      const adopted = change.importing !== undefined || change.action === "import";
      const action = ACTIONS.find((known) => known === change.action) ?? (adopted ? "update" : undefined);
      if (action && resourceType(change.resource.addr) !== "data") this.#plan(change.resource.addr, action);
    } else if (hook?.action && hook.action in DONE) this.#track(type, hook.resource.addr, hook);
  }

  /** The engine's own errors, as it would have printed them. */
  errorText(): string {
    const errors = this.diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ summary, detail, address }) =>
        [`${address ? `${address}: ` : ""}${summary}`, detail].filter(Boolean).join("\n"),
      );
    return [...new Set(errors), ...this.plainLines.slice(-30)].join("\n");
  }

  /** A deposed object has its resource's address. Its deletion must not be hidden by a change of the current one. */
  #plan(address: string, action: PlannedAction): void {
    this.#planned.set(address, (this.#planned.get(address) ?? action) === action ? action : "replace");
  }

  #track(type: string | undefined, address: string, hook: NonNullable<Message["hook"]>): void {
    if (type === "apply_progress") return;
    if (type === "apply_start") this.#inProgress.add(address);
    else this.#inProgress.delete(address);
    if (type === "apply_complete") {
      const time = hook.elapsed_seconds ? ` (${formatDuration(hook.elapsed_seconds * SECOND)})` : "";
      this.#listener?.progress(`${DONE[hook.action ?? ""]} ${address}${time}`);
    }
    const names = [...this.#inProgress];
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    if (names.length > 0) this.#listener?.waiting(names.slice(0, 3).join(", ") + more);
  }
}

function parse(line: string): Message | undefined {
  if (!line.startsWith("{")) return undefined;
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
