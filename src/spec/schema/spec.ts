import type * as z from "zod/mini";
import { TARGETS } from "../targets.ts";
import { aksSchema } from "./aks.ts";
import { appsSchema } from "./apps.ts";
import { checkAppsConsistency } from "./apps-consistency.ts";
import { chartRepository, chartsSchema, metricsServerSchema } from "./charts.ts";
import { checkDnsTarget, dnsSchema } from "./dns.ts";
import { eksSchema } from "./eks.ts";
import { qualifyIdentities } from "./eks-identity.ts";
import { existingSchema } from "./existing.ts";
import { ingressSchema } from "./ingress.ts";
import { noted } from "./issues.ts";
import { checkPatchTargets, patchesSchema } from "./patches.ts";
import { dnsLabel, flag, manifestPath, matching, scalar, text } from "./scalars.ts";
import { checked, converted, defaulted, list, mapOf, optional, required, section } from "./structure.ts";

const FORMAT = 1;

const format = scalar({ type: "1", json: { enum: [FORMAT, "1"] } }, "Write slipway: 1.", (value, refuse) =>
  value === String(FORMAT)
    ? FORMAT
    : refuse(`This slipway reads format ${FORMAT} only.`, "Write slipway: 1, or upgrade slipway."),
);

/** Charts write the name into YAML without quotes, where it must stay text. */
const platformName = checked(dnsLabel({ max: 40 }), (name, report) => {
  if (!/^([\d-]+(e-?\d+)?|0[box][\da-f]+)$/.test(name)) return;
  report([], `"${name}" could be read as a number or a date.`, "Start it with a letter.");
});

const fields = section({
  slipway: required("The version of this format.", format),
  name: required("The platform's name. It names the cluster, and marks all that slipway owns.", platformName),
  kubernetes: required(
    "The Kubernetes version.",
    matching(/^1\.(0|[1-9]\d?)(\.\d{1,3})?$/, "a Kubernetes version", 'Write it as "1.35".'),
  ),
  extends: optional(
    "A spec that this one builds on. Maps merge, lists and scalars replace, and `null` removes.",
    noted(text(), { type: "a file" }),
  ),
  protect: defaulted("Refuses `down`, here and in the cloud, until it is taken out and applied.", flag(), false),
  tags: defaulted("Tags for every cloud resource.", mapOf(text({ max: 128 }), text({ min: 0, max: 256 })), {}),
  eks: optional("A cluster on Amazon EKS, with its network and nodes.", eksSchema),
  aks: optional("A cluster on Azure Kubernetes Service, made through Crossplane.", aksSchema),
  existing: optional("A cluster that is already there.", existingSchema),
  ingress: optional("How requests enter. Default: `alb` on EKS, `nginx` elsewhere; both may be on.", ingressSchema),
  dns: optional("Route 53 records for the routes' hosts, and ACM certificates for `tls: auto`.", dnsSchema),
  charts: optional("Helm releases by name.", chartsSchema),
  chartMirror: optional(
    "Take the built-in charts from this repository. `SLIPWAY_CHART_MIRROR` wins over it.",
    chartRepository,
  ),
  metricsServer: optional("metrics-server, which comes by itself with the first autoscaler.", metricsServerSchema),
  apps: optional("Apps by name: each a Deployment with its Service, budget and routes.", appsSchema),
  manifests: optional(
    "Files and folders of Kubernetes objects, applied and pruned with the apps.",
    list(manifestPath()),
  ),
  patches: optional(
    "Merged into what slipway generates, before the checks, by address; `*` stands for any text.",
    patchesSchema,
  ),
  checks: optional(
    "How the checks treat this platform.",
    section({
      allow: defaulted(
        "Rules to lift. The `*-replaced` and `data-loss` guards cannot be lifted here.",
        list(text()),
        [],
      ),
    }),
  ),
});

export type Spec = z.output<typeof fields>;

export const specSchema = converted(fields, (spec, report): Spec => {
  const [first, second] = Object.entries(spec).flatMap(([key, value]) =>
    value && TARGETS.some((one) => one === key) ? key : [],
  );
  if (first === undefined) report([], "The spec does not say where the platform runs.", "Add eks, aks or existing.");
  else if (second)
    report(
      [second],
      `The spec also has ${first}, and a platform runs in one place.`,
      [first, second].includes("existing")
        ? "Keep one of them: slipway cannot take over the nodes or network of a cluster that another tool made."
        : "Keep one of them.",
    );
  else checkAppsConsistency(spec, report);
  checkDnsTarget(spec, report);
  checkPatchTargets(spec, report);
  const { eks, name } = spec;
  return eks ? { ...spec, eks: { ...eks, identities: qualifyIdentities(eks.identities, name, report) } } : spec;
});
