import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { globMatches } from "../../../src/collections/glob.ts";
import { albTable } from "../../../src/routing/alb/build.ts";
import { conditionFromApi, conditionsKey, conditionToApi } from "../../../src/routing/alb/elbv2.ts";
import { routeObjects } from "../../../src/routing/objects.ts";
import { albIngress, forwardTo, headerIs, namespace, service } from "../../support/ingresses.ts";

const table = (objects, options) => albTable(routeObjects(objects, options));
const group = (...objects) => table(objects).groups[0];
const paths = ({ rules }) => rules.map(({ conditions }) => conditions.at(-1).values.join(" "));
const problems = (...objects) => group(...objects).problems.map(({ rule, origin }) => `${rule} ${origin.key}`);
const ALB_CLASS = {
  apiVersion: "networking.k8s.io/v1",
  kind: "IngressClass",
  metadata: { name: "alb" },
  spec: { controller: "ingress.k8s.aws/alb" },
};
const BOTH_PORTS = [{ HTTP: 80 }, { HTTPS: 443 }];

describe("the order of rules", () => {
  it("goes by group.order, then by the bytes of namespace/name", () => {
    const members = group(
      albIngress("team/x", ["/a a"]),
      albIngress("team-b/x", ["/b b"]),
      albIngress("z/z", ["/c c"], { "group.order": -1 }),
    ).members;
    expect(members.map(({ ingress }) => ingress.key)).toEqual(["z/z", "team-b/x", "team/x"]);
  });

  it("puts Exact, then longer Prefix, then the rest first, inside one rule only", () => {
    const [listener] = group(albIngress("a/a", ["~/i* x", "/ x", "/api x", "=/e x", "h.test/longest x"])).listeners;
    expect(paths(listener)).toEqual(["/e", "/api /api/*", "/*", "/i*", "/longest /longest/*"]);
  });

  it("gives each port only the members that listen on it", () => {
    const { listeners } = group(
      albIngress("a/a", ["/a a"], { "certificate-arn": "arn:1" }),
      albIngress("a/b", ["=/b b"]),
    );
    expect(listeners.map((listener) => [listener.port, ...paths(listener)])).toEqual([
      [80, "/b"],
      [443, "/a /a/*"],
    ]);
  });

  it("drops a redirect that would loop, and what an earlier redirect covers", () => {
    // The spelling of the controller's first releases, which Go's decoder still reads.
    const toTls = { Type: "redirect", RedirectConfig: { Protocol: "HTTPS", Port: "443", StatusCode: "HTTP_301" } };
    const annotations = { "actions.tls": toTls, "listen-ports": BOTH_PORTS };
    const { listeners } = group(albIngress("a/a", ["~/* tls:use-annotation", "~/app web"], annotations));
    expect(listeners.map(paths)).toEqual([["/*"], ["/app"]]);
  });
});

describe("backends", () => {
  it("answers 503 for a missing Service or action, but fails the group for one among several", () => {
    const complete = (...objects) => table([ALB_CLASS, ...objects], { complete: true }).groups[0];
    const tolerated = complete(albIngress("a/a", ["=/a gone", "=/b gone:use-annotation"]));
    expect(tolerated.listeners[0].rules.map(({ action }) => action.status)).toEqual([503, 503]);
    expect(tolerated.problems).toEqual([]);
    const split = albIngress("a/a", ["/ x:use-annotation"], { "actions.x": forwardTo({ web: 1, gone: 1 }) });
    expect(complete(split, service("a/web")).problems[0].rule).toBe("route-backend-missing");
  });

  it("makes one target group for each Ingress, Service and port, where the Service's annotations win", () => {
    const web = service("a/web", {}, { "alb.ingress.kubernetes.io/healthcheck-path": "/own" });
    const { targetGroups } = group(
      web,
      albIngress("a/a", ["/a web", "/b web", "/c web:http"], { "healthcheck-path": "/x" }),
    );
    expect(targetGroups.map(({ id, port, healthCheck }) => [id, port, healthCheck.path])).toEqual([
      ["a/a-web:80", 8080, "/own"],
      ["a/a-web:http", 8080, "/own"],
    ]);
  });

  it("widens a rule with hosts from a condition, and narrows it with a header", () => {
    const conditions = [{ field: "host-header", hostHeaderConfig: { values: ["b.test"] } }, headerIs("X-A", "1")];
    const [rule] = group(albIngress("a/a", ["=a.test/ web"], { "conditions.web": conditions })).listeners[0].rules;
    expect(rule.conditions.map(({ values }) => values)).toEqual([["1"], ["a.test", "b.test"], ["/"]]);
    const back = rule.conditions.toReversed().map(conditionToApi).map(conditionFromApi);
    expect(conditionsKey(back)).toBe(conditionsKey(rule.conditions));
  });
});

describe("what stops a group", () => {
  it.each([
    ["group.order", "1001"],
    ["group.order", "1.5"],
    ["scheme", "public"],
    ["listen-ports", "[{'HTTP': 80}]"],
    ["listen-ports", [{ HTTP: "80" }]],
    ["listen-ports", []],
    ["ssl-redirect", "443"],
    ["inbound-cidrs", "10.0.0.1"],
    ["tags", "team"],
    ["target-type", "IP"],
    ["load-balancer-attributes", "idle_timeout.timeout_seconds=4001"],
    ["actions.x", { type: "fixed-response", fixedResponseConfig: { statusCode: 503 } }],
    ["actions.x", forwardTo({ a: 1, b: undefined })],
    ["conditions.web", [{ field: "http-header" }]],
  ])("%s: %j", (name, value) => {
    const [problem, ...more] = group(albIngress("a/a", ["/ web", "/x x:use-annotation"], { [name]: value })).problems;
    expect([problem.rule, problem.origin.field.at(-1), more]).toEqual([
      "alb-annotation-invalid",
      `alb.ingress.kubernetes.io/${name}`,
      [],
    ]);
  });

  it.each([
    ["scheme", "internal", "internet-facing"],
    ["tags", "team=a", "team=b"],
    ["inbound-cidrs", "10.0.0.0/8", "10.0.0.0/9"],
  ])("members that disagree on %s", (name, one, other) => {
    const members = [one, other, undefined].map((value, index) =>
      albIngress(`a/m${index}`, ["/ x"], { [name]: value }),
    );
    expect(problems(...members)).toEqual(["alb-group-conflict a/m1"]);
  });

  it("but not subnets in another order", () => {
    expect(problems(albIngress("a/a", [], { subnets: "a, b" }), albIngress("a/b", [], { subnets: "b,a" }))).toEqual([]);
  });
});

describe("IngressClassParams", () => {
  const shut = [
    { ...ALB_CLASS, spec: { ...ALB_CLASS.spec, parameters: { name: "p" } } },
    {
      apiVersion: "elbv2.k8s.aws/v1beta1",
      kind: "IngressClassParams",
      metadata: { name: "p" },
      spec: {
        group: { name: "forced" },
        scheme: "internet-facing",
        namespaceSelector: { matchLabels: { edge: "yes" } },
      },
    },
    namespace("in", { edge: "yes" }),
    namespace("out"),
  ];

  it("win over annotations, and shut other namespaces out", () => {
    const { groups, refused } = table([
      ...shut,
      albIngress("in/a", [], { scheme: "internal" }),
      albIngress("out/a", []),
    ]);
    expect(groups.map(({ id, scheme, members }) => [id, scheme, members.length])).toEqual([
      ["forced", "internet-facing", 1],
    ]);
    expect(refused.map(({ origin }) => origin.key)).toEqual(["out/a"]);
  });

  it("are skipped by the old class annotation", () => {
    const foreign = albIngress("out/a", []);
    foreign.metadata.annotations["kubernetes.io/ingress.class"] = "alb";
    expect(table([...shut, foreign]).groups[0].id).toBe("edge");
  });
});

it("matches globs as the equivalent regular expression does", () => {
  const word = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  fc.assert(
    fc.property(word("ab/*?"), word("ab/*"), (glob, text) => {
      const regex = new RegExp(`^${glob.replaceAll("?", ".").replaceAll("*", ".*")}$`);
      expect(globMatches(glob, text)).toBe(regex.test(text));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
