import { isMapping } from "../collections/fields.ts";
import { childOf, type Place, setMember } from "../documents/document.ts";

const BUILT_IN = /^(v1|(apps|batch|policy|autoscaling|extensions|networking\.k8s\.io)\/.*)$/;
const TEXT_MAPS = new Set(["labels", "annotations", "matchLabels", "selector", "nodeSelector"]);
const TEXTS = new Set(["name", "namespace", "host", "serviceName", "secretName", "ingressClassName", "values"]);
const NUMBERS = new Set([
  ...["replicas", "minReplicas", "maxReplicas", "minAvailable", "maxUnavailable"],
  ...["port", "number", "containerPort", "nodePort", "targetPort", "servicePort"],
  ...["terminationGracePeriodSeconds", "seconds", "averageUtilization", "targetCPUUtilizationPercentage"],
]);

/** Where a number was written for text or the reverse, puts in what was meant: a label of `1.30` is the text 1.30. */
export function coerceTypes(object: Record<string, unknown>, apiVersion: string, place: Place): void {
  coerce(object.metadata, childOf(place, "metadata"), "metadata");
  if (BUILT_IN.test(apiVersion)) coerce(object.spec, childOf(place, "spec"), "spec");
}

function coerce(value: unknown, place: Place | undefined, key: string, inTextMap = false): unknown {
  if (!place) return value;
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) value[index] = coerce(item, place.children?.[index], key);
    return value;
  }
  if (isMapping(value)) {
    // Their keys are field names, with `{}` for values.
    if (key === "managedFields") return value;
    for (const child of place.children ?? []) {
      const name = child.key ?? "";
      const textual = TEXT_MAPS.has(key) || (key === "env" && name === "value");
      const coerced = coerce(value[name], child, name, textual);
      if (coerced !== value[name]) setMember(value, name, coerced);
    }
    return value;
  }
  if (inTextMap || TEXTS.has(key)) {
    if (typeof value !== "number" && typeof value !== "boolean") return value;
    const written = place.source.text.slice(place.start, place.end);
    return /^[*"']/.test(written) ? String(value) : written;
  }
  return typeof value === "string" && NUMBERS.has(key) && /^\d{1,10}$/.test(value) ? Number(value) : value;
}
