import type { Environment, ToolName } from "../../drivers/environment.ts";
import type { ToolchainOptions } from "../../drivers/toolchain/install.ts";
import { ensureControlPlane } from "../processes/toolsets.ts";
import { callDaemon } from "./control-client.ts";
import { type RunningSandbox, startSandbox } from "./lifecycle.ts";
import type { ShellChanges } from "./shell.ts";
import { linkClients, sandboxTool } from "./tools.ts";
import { installerVariables, isRedirect, sandboxVariables, withoutRedirects } from "./variables.ts";

/** What a spec needs of the sandbox. */
export interface SandboxNeeds {
  region?: string | undefined;
  /** The EKS cluster that becomes the kubeconfig's current context once it exists. */
  eksCluster?: string | undefined;
  /** The same for an AKS cluster. */
  aksCluster?: string | undefined;
  /** The context under which a cluster is supplied, for a spec that runs on one or is managed from one. */
  existingContext?: string | undefined;
  /** That cluster's version. */
  kubernetes?: string | undefined;
  /** The versions that the spec pins, by built-in chart. The mirror offers its stand-ins at those too. */
  chartVersions?: Record<string, string | undefined> | undefined;
}

export type SandboxOptions = ToolchainOptions & SandboxNeeds;

const DEFAULT_REGION = "us-east-1";

/** The folder's sandbox as the world of an operation. Starts it if need be. */
export async function sandboxEnvironment(dir: string, options: SandboxOptions): Promise<Environment> {
  const { layout, record } = await prepareSandbox(dir, options);
  const { variables, region = DEFAULT_REGION, signal } = options;
  const toolchain = { ...options, variables: installerVariables(variables) };
  return {
    variables: { ...withoutRedirects(variables), ...sandboxVariables(layout, record, region, variables.PATH) },
    workDir: layout.work,
    ownArguments: ["--sandbox", "--file", `${layout.specDir}/slipway.yaml`],
    tool: (name: ToolName): Promise<string> => sandboxTool(layout, name, toolchain),
    loadBalancerUrl: (address: string, protocol: "http" | "https" | "tcp", port: number): Promise<string> =>
      callDaemon(record, "loadBalancerUrl", { address, protocol, port }, signal),
  };
}

/** What a shell must change so that the usual clients reach the sandbox and nothing else. Starts it if need be. */
export async function sandboxShell(dir: string, options: SandboxOptions): Promise<ShellChanges> {
  const { layout, record } = await prepareSandbox(dir, options);
  const { variables, region = DEFAULT_REGION } = options;
  await linkClients(layout, { ...options, variables: installerVariables(variables) });
  const set = sandboxVariables(layout, record, region, variables.PATH);
  return { set, unset: Object.keys(variables).filter((name) => isRedirect(name) && !(name in set)) };
}

/** Starts the sandbox and gives it what the spec expects to find there. */
export async function prepareSandbox(dir: string, options: SandboxOptions): Promise<RunningSandbox> {
  const sandbox = await startSandbox(dir, options);
  const { region, eksCluster, aksCluster, existingContext, kubernetes, chartVersions, signal } = options;
  if (!eksCluster && !existingContext) return sandbox;
  // The daemon would install them too, but in silence.
  if (kubernetes)
    await ensureControlPlane(kubernetes, { ...options, variables: installerVariables(options.variables) });
  const needs = { region, eksCluster, aksCluster, existingContext, kubernetes, chartVersions };
  for (const note of await callDaemon(sandbox.record, "prepare", needs, signal)) options.notify?.(note);
  return sandbox;
}
