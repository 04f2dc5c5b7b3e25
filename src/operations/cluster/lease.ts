import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { LEASES } from "../../drivers/kubernetes/kinds.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";
import { describeHolder, userName } from "../../drivers/processes/file-lock.ts";
import { identify, isRunning } from "../../drivers/processes/identity.ts";
import { MINUTE, SECOND, waitFor } from "../../drivers/wait.ts";
import { PLATFORM_LABEL } from "../../kubernetes/labels.ts";
import type { Lease } from "../../kubernetes/objects.ts";
import type { Context, RunContext } from "../run/context.ts";
import type { ClusterAccess } from "../targets/target.ts";
import { recordName } from "./inventory.ts";

/** `host pid start`, from which a run on the same host can tell at once whether the holder is alive. */
const PROCESS_ANNOTATION = "slipway.dev/process";
const DURATION_SECONDS = 45;
const RENEW_INTERVAL = 5 * SECOND;

/** The runs whose Lease another run took while they were suspended or disconnected. */
const lost = new WeakMap<RunContext, SlipwayError>();

/** The uids of the Leases that this process could not delete, as with expired credentials. A library user may start another run. */
const abandoned = new Set<string | undefined>();

/** Holds the platform's Lease while `work` runs, so that no two runs change one cluster at once. */
export async function withClusterLock<T>(context: Context, cluster: ClusterAccess, work: () => Promise<T>): Promise<T> {
  const { client } = cluster;
  const { metadata, spec } = await acquire(context, client);
  const renew = async (): Promise<void> => {
    const patch = [
      { op: "test", path: "/spec/holderIdentity", value: spec?.holderIdentity },
      { op: "replace", path: "/spec/renewTime", value: microTime() },
    ];
    try {
      await client.patch(LEASES, metadata, patch, { type: "json", retryForMs: 0 });
    } catch (error) {
      // Any other error is transient, and the next renewal retries.
      if (!hasStatus(error, 404, 422)) return;
      const fix = "Let the other run finish, then run this command again.";
      lost.set(context, new SlipwayError("Another run has taken the cluster's lock from this one.", { fix }));
    }
  };
  const timer = setInterval(renew, RENEW_INTERVAL);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    if (!lost.delete(context)) await release(client, metadata);
  }
}

/** Called before each round of changes. */
export function requireLock(context: RunContext): void {
  const error = lost.get(context);
  if (error) throw error;
}

async function acquire(context: Context, client: KubeClient): Promise<Lease> {
  const platform = context.loaded.spec.name;
  const name = recordName(platform);
  let first: { version: string | undefined; seen: number } | undefined;
  const wait = {
    what: "the cluster's lock",
    timeoutMs: 5 * MINUTE,
    intervalMs: 500,
    signal: context.signal,
    onPending: (pending: string): void => context.emit({ type: "notice", message: `Waiting: ${pending}.` }),
  };
  return waitFor<Lease>(wait, async () => {
    const current = await client.get(LEASES, name);
    const holder = current?.spec?.holderIdentity;
    if (current && holder) {
      // Clocks differ between hosts, so a remote holder counts as alive if it keeps renewing.
      first ??= { version: current.metadata.resourceVersion, seen: Date.now() };
      const alive = isHolderAlive(current) ?? (current.metadata.resourceVersion === first.version ? undefined : true);
      if (alive) {
        throw new SlipwayError(`Platform "${platform}" is locked by ${holder}.`, {
          fix: "Wait for that run to finish. If it is killed, its lock expires within a minute.",
        });
      }
      const silent = Date.now() - first.seen > (current.spec?.leaseDurationSeconds ?? DURATION_SECONDS) * SECOND;
      if (alive === undefined && !silent) return { pending: `the lock is held by ${holder}, who may have been killed` };
      await release(client, current.metadata);
    }
    try {
      const lease = newLease(platform);
      const resourceVersion = current && !holder ? current.metadata.resourceVersion : undefined;
      if (resourceVersion)
        return { done: await client.replace({ ...lease, metadata: { ...lease.metadata, resourceVersion } }) };
      return { done: await client.create(lease) };
    } catch (error) {
      if (hasStatus(error, 409)) return { pending: "another run is taking the lock" };
      throw error;
    }
  });
}

/** Deletes the Lease with this uid only. It has its own signal, since it must also run after Ctrl-C. */
async function release(client: KubeClient, metadata: Lease["metadata"]): Promise<void> {
  try {
    await client.transport.send({
      method: "DELETE",
      path: await client.path(LEASES, metadata),
      body: { preconditions: { uid: metadata.uid } },
      signal: AbortSignal.timeout(10 * SECOND),
      retryForMs: 0,
    });
  } catch {
    // A Lease that is no longer renewed expires.
    abandoned.add(metadata.uid);
  }
}

function newLease(platform: string): Lease {
  const me = identify(process.pid) ?? { pid: process.pid, started: "" };
  const holderIdentity = describeHolder({ ...me, user: userName(), host: hostname(), since: new Date().toISOString() });
  return {
    apiVersion: LEASES.apiVersion,
    kind: LEASES.kind,
    metadata: {
      ...recordName(platform),
      labels: { [PLATFORM_LABEL]: platform },
      annotations: { [PROCESS_ANNOTATION]: `${hostId()} ${me.pid} ${me.started}` },
    },
    spec: { holderIdentity, leaseDurationSeconds: DURATION_SECONDS, acquireTime: microTime(), renewTime: microTime() },
  };
}

/** Undefined for a holder whose processes we cannot see. */
function isHolderAlive(lease: Lease): boolean | undefined {
  if (abandoned.has(lease.metadata.uid)) return false;
  const [where, pid, ...started] = (lease.metadata.annotations?.[PROCESS_ANNOTATION] ?? "").split(" ");
  return where === hostId() ? isRunning({ pid: Number(pid), started: started.join(" ") }) : undefined;
}

/** Containers can share a host name and still not see each other's processes. */
function hostId(): string {
  if (process.platform !== "linux") return hostname();
  return `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()}:${readlinkSync("/proc/self/ns/pid")}`;
}

/** A Lease's times must have six decimals. */
function microTime(): string {
  return new Date().toISOString().replace("Z", "000Z");
}
