import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { isMap, isSeq, parseDocument, stringify } from "yaml";
import { SlipwayError } from "../../diagnostics/error.ts";
import { writeAtomically } from "../files/write-atomically.ts";
import { withFileLock } from "../processes/file-lock.ts";
import { MINUTE } from "../wait.ts";

/** A kubeconfig with one cluster, one user and one context, which is the current one. */
export interface Kubeconfig {
  apiVersion: "v1";
  kind: "Config";
  "current-context": string;
  clusters: { name: string; cluster: Record<string, unknown> }[];
  users: { name: string; user: Record<string, unknown> }[];
  contexts: { name: string; context: { cluster: string; user: string; namespace?: string } }[];
}

/** The files that kubectl reads, in its order. */
export function kubeconfigFiles({ KUBECONFIG = "", HOME }: NodeJS.ProcessEnv): [string, ...string[]] {
  const [first = join(HOME || homedir(), ".kube", "config"), ...rest] = KUBECONFIG.split(delimiter).filter(Boolean);
  return [first, ...rest];
}

export function kubeconfigText(config: Kubeconfig): string {
  return stringify(config, { version: "1.1", lineWidth: 0 });
}

/** Adds the entries to the file that kubectl would write to, keeping all else in it. Returns that file's path. */
export async function mergeKubeconfig(config: Kubeconfig, variables: NodeJS.ProcessEnv): Promise<string> {
  const files = kubeconfigFiles(variables);
  const named = files.find(existsSync) ?? files[0];
  const path = existsSync(named) ? realpathSync(named) : named;
  if (existsSync(path) && !statSync(path).isFile()) {
    throw new SlipwayError(`${named} is not a file.`, { fix: "Point KUBECONFIG at a file, or unset it." });
  }
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  await withFileLock(`${path}.slipway-lock`, { what: `the lock on ${path}`, timeoutMs: MINUTE }, async () => {
    const merged = mergedText(existsSync(path) ? readFileSync(path, "utf8") : "", config, named);
    writeAtomically(path, merged);
  });
  return named;
}

function mergedText(text: string, config: Kubeconfig, path: string): string {
  if (!text.trim()) return kubeconfigText(config);
  const document = parseDocument(text, { version: "1.1" });
  if (document.errors.length > 0 || !isMap(document.contents)) {
    const line = document.errors[0]?.linePos?.[0].line ?? 1;
    throw new SlipwayError(`${path}:${line} is not a valid kubeconfig, so it was left as it is.`, {
      fix: "Fix that line, or run `slipway kubeconfig` without --merge and keep the result in a file of its own.",
    });
  }
  for (const section of ["clusters", "users", "contexts"] as const) {
    const list = document.get(section);
    if (!isSeq(list)) document.set(section, document.createNode(config[section]));
    else {
      const names = config[section].map(({ name }): unknown => name);
      list.items = list.items.filter((item) => !(isMap(item) && names.includes(item.get("name"))));
      for (const entry of config[section]) list.add(document.createNode(entry));
    }
  }
  document.set("current-context", config["current-context"]);
  return document.toString({ lineWidth: 0 });
}
