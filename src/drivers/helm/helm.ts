import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../environment.ts";
import type { Kubeconfig } from "../kubernetes/kubeconfig-file.ts";
import { type RunResult, run } from "../processes/run.ts";
import { MINUTE, SECOND } from "../wait.ts";
import { splitCredentials } from "./credentials.ts";
import type { ReleaseName } from "./releases.ts";

export interface HelmOptions {
  program: string;
  variables: Variables;
  /** A context of the user's own kubeconfig, whose credentials are never copied; or a whole kubeconfig. */
  cluster: { context: string } | { kubeconfig: Kubeconfig };
  signal: AbortSignal;
  onCommand(argv: readonly string[]): void;
}

export interface Installation extends ReleaseName {
  /** A name in `repository`, or without one, a path. */
  chart: string;
  repository?: string | undefined;
  version?: string | undefined;
  values: Record<string, unknown>;
  labels: Record<string, string>;
  timeoutSeconds: number;
}

/** These would aim Helm at another cluster, or keep its records where we do not look. */
const OVERRIDES = /^HELM_(KUBE|DRIVER|NAMESPACE$|DEBUG$)/;
/** Beyond Helm's own timeout, for fetching the chart and reporting. */
const SLACK = 3 * MINUTE;

/** Helm 3 or 4, aimed at one cluster. It never waits for pods: the caller does, and can say why they do not start. */
export class Helm {
  readonly #options: HelmOptions;
  #major: Promise<number> | undefined;

  constructor(options: HelmOptions) {
    const variables = Object.fromEntries(Object.entries(options.variables).filter(([name]) => !OVERRIDES.test(name)));
    this.#options = { ...options, variables };
  }

  async install(installation: Installation): Promise<void> {
    const { name, namespace, values, labels, timeoutSeconds } = installation;
    const args = [
      ...["upgrade", "--install", name, ...chartArguments(installation), "--namespace", namespace],
      // With no values at all, Helm would silently keep the last revision's.
      ...["--values", "-", "--reset-values", "--timeout", `${timeoutSeconds}s`],
      ...Object.entries(labels).flatMap(([key, value]) => ["--labels", `${key}=${value}`]),
      // Helm 4 applies server-side, and without this stops at any field that someone has edited.
      ...((await this.#majorVersion()) >= 4 ? ["--server-side=true", "--force-conflicts"] : []),
    ];
    await this.#runOnCluster(args, timeoutSeconds, JSON.stringify(values));
  }

  async uninstall({ name, namespace }: ReleaseName, timeoutSeconds: number): Promise<void> {
    const args = ["uninstall", name, "--namespace", namespace, "--ignore-not-found", "--timeout", `${timeoutSeconds}s`];
    await this.#runOnCluster(args, timeoutSeconds);
  }

  #majorVersion(): Promise<number> {
    this.#major ??= this.#run(["version", "--short"], 0).then(({ stdout }) => Number(/\d+/.exec(stdout)?.[0]));
    return this.#major;
  }

  async #runOnCluster(args: string[], timeoutSeconds: number, input?: string): Promise<RunResult> {
    const { cluster } = this.#options;
    if ("context" in cluster) return this.#run([...args, `--kube-context=${cluster.context}`], timeoutSeconds, input);
    const { config, variables } = splitCredentials(cluster.kubeconfig);
    const folder = await mkdtemp(join(tmpdir(), "slipway-helm-"));
    try {
      const file = join(folder, "kubeconfig");
      await writeFile(file, JSON.stringify(config), { mode: 0o600 });
      return await this.#run([...args, "--kubeconfig", file], timeoutSeconds, input, variables);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  #run(args: string[], timeoutSeconds: number, input?: string, added: Variables = {}): Promise<RunResult> {
    const { program, signal, onCommand } = this.#options;
    const variables = { ...this.#options.variables, ...added };
    // Helm takes a folder of the chart's name in its working folder for the chart, even with --repo.
    const cwd = "/";
    return run(program, args, { variables, signal, onCommand, input, cwd, timeoutMs: timeoutSeconds * SECOND + SLACK });
  }
}

export function chartArguments({
  chart,
  repository,
  version,
}: Pick<Installation, "chart" | "repository" | "version">): string[] {
  if (repository === undefined) return [chart];
  const source = repository.startsWith("oci://")
    ? [`${repository.replace(/\/+$/, "")}/${chart}`]
    : [chart, "--repo", repository];
  return version === undefined ? source : [...source, "--version", version];
}
