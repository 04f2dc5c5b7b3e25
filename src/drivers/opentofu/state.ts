import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { SlipwayError } from "../../diagnostics/error.ts";
import { writeAtomically } from "../files/write-atomically.ts";

/** A state file, read without the engine, which would cost a start of the provider. */
export interface State {
  lineage: string;
  serial: number;
  outputs: Record<string, unknown>;
  /** The attributes of each managed resource, by address. */
  resources: Map<string, Record<string, unknown>>;
  /** The addresses that the next plan would replace, since their creation did not finish. */
  tainted?: string[];
}

interface StateFile {
  version?: number;
  lineage?: string;
  serial?: number;
  outputs?: Record<string, { value: unknown; sensitive?: boolean }>;
  resources?: {
    module?: string;
    mode: string;
    type: string;
    name: string;
    instances: { index_key?: string | number; status?: string; attributes?: Record<string, unknown> }[];
  }[];
}

export function parseState(text: string, where: string): State {
  let file: StateFile | null = null;
  try {
    file = JSON.parse(text);
  } catch {
    // Reported below.
  }
  if (file?.version !== 4) {
    throw new SlipwayError(`${where} is not a state file that slipway can read. Nothing was changed.`, {
      fix: "Restore its last good copy: the .backup file beside it, or the object's previous version in S3.",
    });
  }
  const resources = new Map<string, Record<string, unknown>>();
  const tainted: string[] = [];
  for (const { module, mode, type, name, instances } of file.resources ?? []) {
    if (mode !== "managed") continue;
    for (const { index_key: key, status, attributes = {} } of instances) {
      const index = key === undefined ? "" : `[${JSON.stringify(key)}]`;
      const address = `${module ? `${module}.` : ""}${type}.${name}${index}`;
      resources.set(address, attributes);
      if (status === "tainted") tainted.push(address);
    }
  }
  const shown = Object.entries(file.outputs ?? {}).filter(([, output]) => !output.sensitive);
  const outputs = Object.fromEntries(shown.map(([name, { value }]) => [name, value]));
  return { lineage: file.lineage ?? "", serial: file.serial ?? 0, outputs, resources, tainted };
}

export function readStateFile(path: string): State | undefined {
  // The engine leaves an empty file behind when it has only locked the state, or moved it away.
  const text = existsSync(path) ? readFileSync(path, "utf8") : "";
  return text.trim() ? parseState(text, path) : undefined;
}

/** Without an earlier state file, the snapshots that the engine saves during its first apply are incomplete. */
export function seedStateFile(path: string): void {
  if (existsSync(path) && statSync(path).size > 0) return;
  const state = {
    version: 4,
    terraform_version: "1.10.0",
    serial: 1,
    lineage: randomUUID(),
    outputs: {},
    resources: [],
  };
  writeAtomically(path, JSON.stringify(state, null, 2));
}
