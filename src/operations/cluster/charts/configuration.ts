import { fieldsOf } from "../../../collections/fields.ts";
import { SlipwayError } from "../../../diagnostics/error.ts";
import type { ReleaseName } from "../../../drivers/helm/releases.ts";
import type { KubeClient } from "../../../drivers/kubernetes/client.ts";
import { KubeError } from "../../../drivers/kubernetes/transport.ts";
import { type KubeObject, objectAddress } from "../../../kubernetes/objects.ts";
import { helmOwnership } from "../data/charts.ts";
import { refusalText } from "../objects/admission.ts";

/** A Secret's or ConfigMap's entries as the API server stores them, without the empty ones. */
function entriesOf({ data, binaryData, stringData }: KubeObject): Map<string, string> {
  const encoded = Object.entries(fieldsOf(stringData)).map(([key, text]) => [
    key,
    Buffer.from(String(text ?? "")).toString("base64"),
  ]);
  const entries = [...Object.entries({ ...fieldsOf(data), ...fieldsOf(binaryData) }), ...encoded];
  return new Map(entries.flatMap(([key, value]) => (value ? [[String(key), String(value)]] : [])));
}

/**
 * A line for each of the chart's keys that was changed or removed, with no value. A key that the chart leaves empty or
 * does not have is for a controller to fill.
 */
export function configurationDrift(desired: KubeObject, live: KubeObject | undefined): string[] {
  const address = objectAddress(desired);
  if (!live) return [`${address} was deleted`];
  const present = entriesOf(live);
  // The server drops the line breaks in a Secret's base64.
  const stored = (value: string): string => (desired.kind === "Secret" ? value.replace(/[\r\n]/g, "") : value);
  return [...entriesOf(desired)]
    .filter(([key, value]) => present.get(key) !== stored(value))
    .map(([key]) => `${address} data.${key}: was ${present.has(key) ? "edited" : "removed"}`);
}

/**
 * Applies Secrets and ConfigMaps as Helm recorded them. An upgrade would not do: a chart that generates a password
 * would generate another, or keep the edited one.
 */
export async function restoreConfiguration(
  client: KubeClient,
  release: ReleaseName,
  objects: readonly KubeObject[],
): Promise<void> {
  const owned = helmOwnership(release);
  for (const object of objects) {
    const { labels, annotations } = object.metadata;
    const metadata = {
      ...object.metadata,
      labels: { ...labels, ...owned.labels },
      annotations: { ...annotations, ...owned.annotations },
    };
    if (object.immutable) await client.delete(object, metadata);
    await client.apply({ ...object, metadata }, { fieldManager: "helm" }).catch((error: unknown) => {
      if (!(error instanceof KubeError)) throw error;
      throw new SlipwayError(`The cluster refused ${objectAddress(object)}: ${refusalText(object, error)}`);
    });
  }
}
