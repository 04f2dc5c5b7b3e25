import { CHARTS } from "../../../../catalog/charts.ts";
import type { StandInChart } from "../../charts/chart.ts";
import { values } from "./values.ts";
import { webhooks } from "./webhooks.ts";
import { HELPERS, INGRESS_CLASS, workload } from "./workload.ts";

/** The number of patch releases of each minor of the chart. */
const PATCHES = {
  "1.7": 3,
  "1.8": 4,
  "1.9": 3,
  "1.10": 2,
  "1.11": 1,
  "1.12": 1,
  "1.13": 5,
  "1.14": 2,
  "1.15": 1,
  "1.16": 1,
  "1.17": 2,
  "3.0": 1,
  "3.1": 1,
  "3.2": 3,
  "3.3": 1,
  "3.4": 4,
  "3.5": 1,
};

/** Chart 1.x installed controller v2.x; from 3.0 the two numbers are the same. */
function appVersion(version: string): string {
  return `v${version.replace(/^1\./, "2.")}`;
}

function definition(kind: string, plural: string, scope: string): string {
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: open, status: open } } };
  return JSON.stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.elbv2.k8s.aws` },
    spec: {
      group: "elbv2.k8s.aws",
      scope,
      names: { kind, plural },
      versions: [{ name: "v1beta1", served: true, storage: true, subresources: { status: {} }, schema }],
    },
  });
}

export const LOAD_BALANCER_CONTROLLER_CHART: StandInChart = {
  name: CHARTS.loadBalancerController.chart,
  versions: Object.entries(PATCHES).flatMap(([minor, count]) =>
    Array.from({ length: count }, (_, patch) => `${minor}.${patch}`),
  ),
  appVersion,
  files: (version) => ({
    "values.yaml": values(appVersion(version)),
    "crds/targetgroupbindings.json": definition("TargetGroupBinding", "targetgroupbindings", "Namespaced"),
    "crds/ingressclassparams.json": definition("IngressClassParams", "ingressclassparams", "Cluster"),
    "templates/_helpers.tpl": HELPERS,
    "templates/workload.yaml": workload(),
    "templates/ingressclass.yaml": INGRESS_CLASS,
    "templates/webhooks.yaml": webhooks(),
  }),
};
