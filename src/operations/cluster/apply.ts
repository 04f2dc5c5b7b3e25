import { mapParallel } from "../../collections/parallel.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { sleep } from "../../drivers/wait.ts";
import { renderCluster } from "../../render/cluster.ts";
import { requireOutputs } from "../../render/references.ts";
import { precedesCharts } from "../../render/workloads/apply-order.ts";
import type { Endpoint, Leftover } from "../report/reports.ts";
import { failOnErrors, filterFindings } from "../run/checks.ts";
import { type Context, step } from "../run/context.ts";
import type { ClusterAccess } from "../targets/target.ts";
import { checkLateChart, requireApprovedInCluster } from "./approved.ts";
import { applyCharts } from "./charts/apply.ts";
import { restartingReaders } from "./charts/readers.ts";
import { keptKeys, protectData, recordedObjects } from "./data/protect.ts";
import { keptList } from "./data/report.ts";
import { distinctObjects } from "./data/storage.ts";
import { diffCluster, ownershipFindings } from "./diff.ts";
import { writeInventory } from "./inventory.ts";
import { addGates, applyObjects, lacksGates, needsApply, withoutUnserved } from "./objects/apply.ts";
import { prune } from "./prune.ts";
import { deleteSecretsDigests } from "./rollouts/secret-digests.ts";
import { awaitCertificates, isCertificate, uncertifiedHosts } from "./routes/certificates.ts";
import { endpointsOf, isAlb, isIngress } from "./routes/exposed-resources.ts";
import { controllerService, RELOAD_TIME } from "./routes/nginx-controller.ts";
import { leavingOf } from "./transition.ts";
import { applyWorkloads } from "./workloads.ts";

/** Brings charts and workloads to what the spec says, waits until they serve, and only then prunes. */
export async function applyCluster(
  context: Context,
  cluster: ClusterAccess,
  until: "charts" | "workloads" = "workloads",
): Promise<{ endpoints: Endpoint[]; findings: Finding[]; kept: Leftover[] }> {
  const { client } = cluster;
  const { name: platform, protect } = context.loaded.spec;
  requireOutputs(context.loaded, Object.keys(cluster.profile.outputs ?? {}));
  const diff = await diffCluster(context, client, renderCluster(context.loaded, cluster.profile));
  const changed = diff.states.filter(needsApply);
  const obstacles = [
    ...ownershipFindings(context, diff),
    ...(await uncertifiedHosts(
      context,
      cluster.balancers,
      changed.map(({ desired }) => desired),
    )),
  ];
  failOnErrors(filterFindings(context, obstacles), "nothing in the cluster was changed");
  const leaving = await leavingOf(context, cluster, diff);
  await requireApprovedInCluster(context, cluster, diff, leaving);
  const objects = diff.states.filter(({ verdict }) => verdict !== "borrowed").map(({ desired }) => desired);
  const releases = diff.releases.map(({ desired }) => desired);

  const unfinished = [...changed, ...diff.releases].some(({ verdict }) => verdict === "create") || undefined;
  const leavingObjects = distinctObjects([...diff.stale, ...recordedObjects(leaving)]);
  // Written first, so that a run that is killed leaves nothing that the next one does not know of.
  await writeInventory(client, platform, {
    objects: [...objects, ...leavingObjects],
    releases: [...releases, ...diff.staleReleases],
    kept: keptKeys(leaving.kept),
    protect,
    unfinished,
  });

  await protectData(context, client, leaving);
  await mapParallel(
    diff.states.filter((state) => lacksGates(cluster, state)),
    (state) => addGates(cluster, state),
  );
  const early = changed.filter(({ desired }) => precedesCharts(desired));
  if (early.length > 0)
    await step(context, "Apply namespaces and configuration", (progress) =>
      applyObjects(context, cluster, progress, early, diff.states),
    );
  await restartingReaders(client, diff, () =>
    applyCharts(context, cluster, diff.releases, (state) => checkLateChart(context, cluster, diff, leaving, state)),
  );
  await cluster.restartPodsWithoutIdentity?.();
  if (until === "charts") return { endpoints: [], findings: [], kept: [] };
  const rest = changed.filter(({ desired }) => !precedesCharts(desired));
  const late = await withoutUnserved(context, cluster, rest);
  const exposedResources = await applyWorkloads(context, cluster, diff, late, leaving);

  const findings = objects.some(isCertificate)
    ? await step(context, "Wait for certificates", (progress) =>
        awaitCertificates(
          context,
          client,
          progress,
          changed.some(({ desired }) => isCertificate(desired)),
        ),
      )
    : [];
  const reloads = exposedResources.some((exposed) => isIngress(exposed) && !isAlb(exposed));
  const touched = changed.length > 0 || diff.releases.some(({ verdict }) => verdict !== "same");
  if (reloads && touched) await sleep(RELOAD_TIME, context.signal);

  await deleteSecretsDigests(client, platform, diff.states);
  const kept = await prune(context, cluster, leaving);
  if (unfinished || leavingObjects.length + diff.staleReleases.length > 0) {
    await writeInventory(client, platform, {
      objects: [...objects, ...kept.flatMap(({ object }) => object ?? [])],
      releases: [...releases, ...kept.flatMap(({ release }) => release ?? [])],
      kept: keptKeys(kept),
      protect,
    });
  }
  return {
    endpoints: await endpointsOf(context.environment, exposedResources, await controllerService(client, releases)),
    findings,
    kept: await keptList(client, kept),
  };
}
