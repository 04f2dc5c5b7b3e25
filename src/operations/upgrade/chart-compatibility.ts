import { finding } from "../../checks/rules/index.ts";
import { mapParallel } from "../../collections/parallel.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { readRelease } from "../../drivers/helm/releases.ts";
import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import { SECRETS } from "../../drivers/kubernetes/kinds.ts";
import { hasStatus } from "../../drivers/kubernetes/transport.ts";

/** Installed charts whose own `kubeVersion` excludes that minor version. */
export async function incompatibleCharts(client: KubeClient, kubernetes: string): Promise<Finding[]> {
  const query = { labelSelector: "owner=helm,status=deployed", metadataOnly: true };
  // The check for removed APIs reports Secrets that cannot be read.
  const stored = await client.list(SECRETS, query).catch((error: unknown) => {
    if (hasStatus(error, 403)) return [];
    throw error;
  });
  const found = await mapParallel(stored, async ({ metadata: { namespace = "", labels } }) => {
    const release = await readRelease(client, { name: labels?.name ?? "", namespace }).catch(() => undefined);
    if (!release?.kubeVersion || (await satisfiesKubeVersion(release.kubeVersion, kubernetes))) return [];
    const { name, chart, version, kubeVersion } = release;
    return finding("addon-version", {
      resource: `${namespace}/${name}`,
      message: `The release ${namespace}/${name} has chart ${chart} ${version}, which is for Kubernetes ${kubeVersion} and not for ${kubernetes}.`,
      fix: "Before you upgrade the cluster, upgrade the release to a chart version that supports both Kubernetes versions.",
    });
  });
  return found.flat();
}

/** Whether some patch of the minor is in the range. An invalid range excludes nothing. */
export async function satisfiesKubeVersion(range: string, kubernetes: string): Promise<boolean> {
  const { default: semver } = await import("semver");
  // Helm also takes a comma for "and".
  const valid = semver.validRange(range.replaceAll(",", " "), { loose: true });
  const minor = kubernetes.split(".").slice(0, 2).join(".");
  return valid === null || semver.intersects(valid, `${minor}.x`);
}
