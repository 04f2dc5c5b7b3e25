import { relative, resolve } from "node:path";
import { loadSpec, type SpecOptions } from "../drivers/files/spec-file.ts";
import type { LoadedSpec } from "../spec/loaded.ts";
import type { StandIn } from "./report.ts";

/** Reads a spec for a rehearsal, in which a `${secret:NAME}` that is not set gets a placeholder value. */
export async function loadForRehearsal(
  file: string,
  options: SpecOptions,
  note: (standIn: StandIn) => void,
): Promise<LoadedSpec> {
  const noted = new Set<string>();
  const unsetSecret = (reference: string): string => {
    if (!noted.has(reference)) note({ kind: "secret variable", reference, standIn: "a placeholder value" });
    noted.add(reference);
    return "stand-in";
  };
  return loadSpec(file, { ...options, unsetSecret });
}

/** What both specs read from the same place. An edit there is in the old platform too, and so is not rehearsed. */
export function sharedFiles(from: LoadedSpec, to: LoadedSpec): string[] {
  const theirs = new Set(filesOf(from));
  return [...new Set(filesOf(to))].filter((file) => theirs.has(file)).map((file) => relative(".", file));
}

function filesOf({ spec, dir, bases = [], files, folders }: LoadedSpec): string[] {
  const charts = Object.values(spec.charts ?? {}).flatMap(({ chart, repository }) => (repository ? [] : [chart]));
  const named = [...Object.keys(files), ...Object.keys(folders), ...(spec.manifests ?? []), ...charts];
  return [...bases, ...named.filter((path) => path !== spec.aks?.credentials).map((path) => resolve(dir, path))];
}
