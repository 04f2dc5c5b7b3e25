import type * as z from "zod/mini";
import { routeSchema } from "./apps-routes.ts";
import { template } from "./free-form.ts";
import { scheme } from "./ingress.ts";
import type { Report } from "./issues.ts";
import { dnsLabel, dnsName, duration, integer, matching, port, text } from "./scalars.ts";
import { checked, defaulted, list, mapOf, optional, required, section } from "./structure.ts";

export const CANARY_SUFFIX = "-canary";
export const DEFAULT_REPLICAS = 2;

const image = matching(
  /^[a-zA-Z0-9][\w.:-]*(\/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$/,
  "an image",
  "Write it as ghcr.io/acme/api:1.4.",
);
const headerText = matching(
  /^[\w.~-]{1,40}$/,
  "a header's name or value",
  "Use at most 40 letters, digits and - . _ ~.",
);
/** The most that Kubernetes takes for a stabilization window. */
const cooldown = duration({ max: 3600 });

const autoscale = checked(
  section({
    min: defaulted("The fewest pods.", integer({ min: 1, max: 10_000 }), DEFAULT_REPLICAS),
    max: required("The most pods.", integer({ min: 1, max: 10_000 })),
    cpu: defaulted("The use of CPU to aim for, in percent of `resources.cpu`.", integer({ min: 1, max: 10_000 }), 70),
    scaleUpAfter: defaulted("How long the load must stay high before pods are added.", cooldown, "0s"),
    scaleDownAfter: defaulted("How long the load must stay low before pods are removed.", cooldown, "5m"),
  }),
  ({ min, max }, report) => {
    if (min > max) report(["max"], `max (${max}) is below min (${min}).`, "Raise max, or lower min.");
  },
);

const canary = checked(
  section({
    image: required("The image to try.", image),
    header: optional("Requests with this header go to the canary.", headerText),
    value: optional("The header's value. Default: `always`.", headerText),
    weight: optional("The percentage of the other requests that go to the canary.", integer({ max: 100 })),
    replicas: defaulted("The number of the canary's pods.", integer({ min: 1, max: 10_000 }), DEFAULT_REPLICAS),
  }),
  ({ header, value, weight }, report) => {
    if (value !== undefined && header === undefined)
      report(["value"], "A value needs its header.", "Add header, such as X-Canary.");
    else if (header === undefined && weight === undefined)
      report([], "Nothing sends a request to this canary.", "Add header, weight or both.");
  },
);

const fields = section({
  namespace: optional("Default: the platform's name.", dnsLabel()),
  image: required("The container's image.", image),
  command: optional("Runs instead of the image's entrypoint.", list(text(), { min: 1 })),
  args: optional("Its arguments, instead of the image's.", list(text({ min: 0 }))),
  port: optional("The port that the container and its Service listen on. Left out: no Service and no probes.", port()),
  health: optional(
    "The path that answers 200 while the app is ready. Left out: ready once the port is open.",
    matching(/^\/[!-~]{0,1000}$/, "a path", "Write it as /healthz."),
  ),
  replicas: optional("The number of pods. Default: 2.", integer({ max: 10_000 })),
  autoscale: optional("Let a HorizontalPodAutoscaler set the number of pods.", autoscale),
  resources: defaulted(
    "What each pod requests.",
    section({
      cpu: defaulted(
        "CPU.",
        matching(/^(?=.*[1-9])(\d+m|\d*\.?\d{1,3})$/, "an amount of CPU", "Write it as 100m or 0.5."),
        "100m",
      ),
      memory: defaulted(
        "Memory.",
        matching(
          /^(?=.*[1-9])\d+(\.\d+)?([KMGT]i|[kMGT])$/,
          "an amount of memory",
          "Write it with its unit, as 128Mi or 2Gi.",
        ),
        "128Mi",
      ),
    }),
    {},
  ),
  env: optional(
    "Environment variables.",
    mapOf(matching(/^[A-Za-z_][\w.-]*$/, "a variable's name", "Use letters, digits and underscores."), template()),
  ),
  envFrom: optional("Secrets in the app's namespace, whose keys all become variables.", list(dnsName())),
  pool: optional("Run only on this pool, whose taints are tolerated.", text()),
  routes: optional("The requests that reach the app.", list(routeSchema)),
  canary: optional("A second version, which gets some of the routes' requests.", canary),
  expose: optional(
    "Give the app's Service a load balancer of its own, for TCP: an NLB on EKS.",
    section({
      scheme: defaulted("Who can reach it.", scheme, "internet-facing"),
      port: optional("A port to listen on, beside the app's own.", port()),
    }),
  ),
});

export type App = z.output<typeof fields>;

function checkApp(app: App, report: Report): void {
  if (app.replicas !== undefined && app.autoscale)
    report(["replicas"], "The autoscaler sets the number of pods.", "Remove replicas; autoscale.min is the fewest.");
  if (app.canary && !app.routes?.length)
    report(["canary"], "A canary takes its requests from the app's routes, and it has none.", "Add a route.");
  const needsPort = (["routes", "health", "expose"] as const).find((key) =>
    key === "routes" ? app.routes?.length : app[key],
  );
  if (needsPort && app.port === undefined)
    report([needsPort], `${needsPort} needs the app's port.`, "Add port, such as port: 8080.");
}

export const appsSchema = mapOf(
  dnsLabel({ max: 63 - CANARY_SUFFIX.length, letterFirst: true }),
  checked(fields, checkApp),
);
