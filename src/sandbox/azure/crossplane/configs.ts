import { fieldsOf, itemsOf } from "../../../collections/fields.ts";
import { SECRETS } from "../../../drivers/kubernetes/kinds.ts";
import { reportStatus, setFinalizer } from "../../kubernetes/conditions.ts";
import { reconcileEach } from "../../kubernetes/reconcile.ts";
import type { SimulatedCluster } from "../../kubernetes/simulated-cluster.ts";
import { CLUSTER_CONFIGS, CONFIG_USAGES, CONFIGS, type ConfigUsage, type ProviderConfig } from "./definitions.ts";
import type { Managed } from "./types.ts";

const IN_USE = "in-use.crossplane.io";

/** Records that the resource uses its configuration, and authenticates with it. Returns the subscription. */
export async function connect(cluster: SimulatedCluster, managed: Managed): Promise<string> {
  const { kind, name } = managed.spec.providerConfigRef;
  const shared = kind === CLUSTER_CONFIGS.kind;
  const namespace = shared ? undefined : managed.metadata.namespace;
  const config = (await cluster.informer(shared ? CLUSTER_CONFIGS : CONFIGS)).get({ namespace, name });
  if (!config) throw new Error(`cannot get referenced ${kind} "${name}": not found`);
  await trackUsage(cluster, managed);

  const { source, secretRef } = config.spec.credentials;
  if (source !== "Secret" || !secretRef)
    throw new Error(`the sandbox has no identity for credentials of source ${source}`);
  // A namespaced configuration reads its Secret from the resource's own namespace, whatever it says.
  const where = { name: secretRef.name, namespace: namespace ?? secretRef.namespace };
  const secret = cluster.secrets.get(where) ?? (await cluster.client.get(SECRETS, where));
  if (!secret) throw new Error(`cannot extract credentials: Secret "${secretRef.name}" not found`);
  const keys = parseCredentials(Buffer.from(secret.data?.[secretRef.key] ?? "", "base64").toString());
  const subscription = config.spec.subscriptionID ?? keys.subscriptionId;
  if (!subscription || !keys.clientId || !keys.tenantId || !(keys.clientSecret || keys.clientCertificate)) {
    throw new Error("the credentials need clientId, clientSecret, tenantId and subscriptionId");
  }
  return String(subscription);
}

function parseCredentials(text: string): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(text);
    const keys = fieldsOf(itemsOf(parsed)[0] ?? parsed);
    if (Object.values(keys).every((value) => typeof value === "string" || value === null)) return keys;
  } catch {
    // The parser's own message would quote the secret.
  }
  throw new Error("cannot unmarshal Azure credentials as JSON");
}

async function trackUsage(cluster: SimulatedCluster, { apiVersion, kind, metadata, spec }: Managed): Promise<void> {
  const { name, namespace, uid = "" } = metadata;
  const { providerConfigRef } = spec;
  const known = (await cluster.informer(CONFIG_USAGES)).get({ namespace, name: uid })?.providerConfigRef;
  if (known?.kind === providerConfigRef.kind && known.name === providerConfigRef.name) return;
  const resourceRef = { apiVersion, kind, name };
  const labels = { "crossplane.io/provider-config": providerConfigRef.name };
  const usage = {
    ...CONFIG_USAGES,
    metadata: { name: uid, namespace, labels, ownerReferences: [{ ...resourceRef, uid, controller: true }] },
  };
  await cluster.client.apply({ ...usage, providerConfigRef, resourceRef }, { fieldManager: "provider" });
}

/** Keeps a finalizer on each ProviderConfig that is in use. `owners` are the uids of the existing resources. */
export async function reconcileConfigs(
  cluster: SimulatedCluster,
  owners: ReadonlySet<string | undefined>,
): Promise<void> {
  const { client } = cluster;
  const usages = (await cluster.informer(CONFIG_USAGES)).list();
  // The garbage collector would do this, but takes up to half a minute to learn of a new kind.
  for (const { metadata } of usages.filter((usage) => !owners.has(usage.metadata.name)))
    await client.delete(CONFIG_USAGES, metadata);
  const configs = [...(await cluster.informer(CONFIGS)).list(), ...(await cluster.informer(CLUSTER_CONFIGS)).list()];
  await reconcileEach(configs, async (config) => {
    const users = usages.filter((usage) => uses(usage, config)).length;
    const deleting = config.metadata.deletionTimestamp !== undefined;
    if (!deleting) await reportStatus(client, await setFinalizer(client, config, IN_USE, true), [], { users });
    else if (users === 0) await setFinalizer(client, config, IN_USE, false);
    else await reportStatus(client, config, [], { users });
  });
}

function uses({ providerConfigRef: { kind, name }, metadata }: ConfigUsage, config: ProviderConfig): boolean {
  return (
    kind === config.kind &&
    name === config.metadata.name &&
    (config.metadata.namespace ?? metadata.namespace) === metadata.namespace
  );
}
