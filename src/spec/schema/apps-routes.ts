import type * as z from "zod/mini";
import { quoted } from "../../diagnostics/words.ts";
import { albGroup, scheme } from "./ingress.ts";
import { dnsName, duration, filePath, matching, oneOf, scalar } from "./scalars.ts";
import { checked, defaulted, either, optional, section } from "./structure.ts";

/** A route's place in an ALB's order follows from its host and path, and the order has room for no more. */
export const MAX_WILDCARD_DEPTH = 11;
/** An ALB takes 128 characters, and a prefix gets `/*` added. */
export const MAX_PATH_LENGTH = 126;

const path = scalar({ type: "a path" }, "Write it as /api.", (value, refuse) => {
  if (!value.startsWith("/")) return refuse(`${quoted(value)} does not start with a slash.`, `Write /${value}.`);
  if (value.length > MAX_PATH_LENGTH)
    return refuse(`This path is longer than ${MAX_PATH_LENGTH} characters.`, "Shorten it.");
  if (/\/\/|\/\.\.?(\/|$)/.test(value))
    return refuse(`${quoted(value)} has an empty, . or .. segment, which Kubernetes refuses.`, "Remove that segment.");
  const odd = /[^\w\-./~$@:+&*?]/u.exec(value)?.[0];
  return odd
    ? refuse(
        `A route's path cannot hold ${quoted(odd)}.`,
        "Write a plain path. For a regular expression, write an Ingress under `manifests`.",
      )
    : value;
});

const host = checked(dnsName({ wildcard: true }), (value, report) => {
  if (/^[\d.]+$/.test(value)) report([], "A host cannot be an IP address.", "Leave `host` out to serve any host.");
  if (value.startsWith("*.") && value.split(".").length - 1 > MAX_WILDCARD_DEPTH) {
    report([], `A wildcard host has at most ${MAX_WILDCARD_DEPTH} labels after its star.`, "Shorten it.");
  }
});

const certificate = checked(
  section({
    secret: optional("nginx: a Secret of type `kubernetes.io/tls` in the app's namespace.", dnsName()),
    certFile: optional("nginx: a PEM file with the certificate and its chain.", filePath()),
    keyFile: optional("nginx: a PEM file with the certificate's key.", filePath()),
    certificateArn: optional(
      "ALB: a certificate in ACM.",
      matching(
        /^arn:aws[\w-]*:(acm|iam):[\w-]*:\d{12}:(server-)?certificate\/[^,\s]+$/,
        "a certificate's ARN",
        "Write it as arn:aws:acm:REGION:ACCOUNT:certificate/ID.",
      ),
    ),
  }),
  ({ secret, certFile, keyFile, certificateArn }, report) => {
    if ([secret, certFile ?? keyFile, certificateArn].filter(Boolean).length !== 1) {
      report(
        [],
        "A route has exactly one source of its certificate.",
        "Give secret, or certFile with keyFile, or certificateArn.",
      );
    } else if (!certFile !== !keyFile) {
      report([], "certFile and keyFile go together.", `Add ${certFile ? "keyFile" : "certFile"}.`);
    }
  },
);

export const routeSchema = section({
  host: optional("The host name, which may start with `*.`. Left out: any host.", host),
  path: defaulted("The path.", path, "/"),
  match: defaulted(
    "`prefix` takes whole segments: `/api` and `/api/x`, but not `/apix`.",
    oneOf(["prefix", "exact"]),
    "prefix",
  ),
  via: optional(
    "The ingress that serves it. Default: `alb` on EKS, unless only `ingress.nginx` is set; `nginx` elsewhere.",
    oneOf(["alb", "nginx"]),
  ),
  timeout: optional(
    "How long the app may stay silent in a request. Default: 60s. An ALB has one for its whole group, the longest.",
    duration({ min: 1, max: 4000 }),
  ),
  tls: optional(
    "Serve HTTPS, and redirect HTTP to it. `auto` is a certificate found in ACM on an ALB, and one from Let's Encrypt on nginx.",
    either(oneOf(["auto"]), certificate),
  ),
  group: optional("ALB: the group, which is one load balancer.", albGroup),
  scheme: optional("ALB: who can reach it.", scheme),
});

export type Route = z.output<typeof routeSchema>;
