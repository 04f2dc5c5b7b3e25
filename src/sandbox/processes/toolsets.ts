import { join } from "node:path";
import { ensureProgram, ensureToolset, type ToolchainOptions } from "../../drivers/toolchain/install.ts";
import type { Toolset } from "../../drivers/toolchain/packages.ts";
import { minorOf } from "../../kubernetes/versions.ts";

export const MOTO: Toolset = { name: "moto", packages: ["moto=5.1.22", "flask=3.1", "flask-cors=6.0", "python=3.12"] };
export const TRAEFIK: Toolset = { name: "traefik", packages: ["traefik=3.7.1"] };

/** The newest build of each minor on conda-forge, oldest first. */
const SERVER_BUILDS = ["1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"] as const;

const ETCD: Toolset = { name: "etcd", packages: ["etcd=3.4.16"] };

/** The build that runs a cluster of this version. */
export function nearestBuild(version: string): string {
  return SERVER_BUILDS.findLast((build) => minorOf(build) <= minorOf(version)) ?? SERVER_BUILDS[0];
}

/** What to tell the user when a cluster of this version runs on another minor's programs. */
export function substitutionNotice(version: string): string | undefined {
  const build = nearestBuild(version);
  if (minorOf(build) === minorOf(version)) return undefined;
  return `Kubernetes ${version} is not available from conda-forge, so the sandbox runs ${build} instead.`;
}

/** Installs what a cluster of this version needs. `servers` is the folder of the `kube-*` programs. */
export async function ensureControlPlane(
  version: string,
  toolchain: ToolchainOptions,
): Promise<{ etcd: string; servers: string }> {
  const build = nearestBuild(version);
  const servers: Toolset = { name: `kubernetes-${build}`, packages: [`kubernetes-server=${build}`] };
  return {
    etcd: await ensureProgram(ETCD, "etcd", toolchain),
    servers: join(await ensureToolset(servers, toolchain), "bin"),
  };
}
