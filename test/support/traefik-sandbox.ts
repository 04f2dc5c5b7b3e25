import fc from "fast-check";
import { expect } from "vitest";
import { ClusterSandbox, eventually } from "./bare-eks.ts";
import { succeeded } from "./folder.ts";
import { get } from "./http.ts";
import { backend, deployment, namespace, nginxIngress, service } from "./ingresses.ts";
import { modelOf } from "./route-model.ts";

const SPACES = ["one", "two"];
const SERVICES = ["s0", "s1", "s2", "s3"];
const pick = (...values) => fc.constantFrom(...values);
const rarely = (arbitrary, oneIn = 6) =>
  fc.oneof({ weight: oneIn - 1, arbitrary: pick(undefined) }, { weight: 1, arbitrary });

const HOSTS = pick("a.x.test", "a.x.test", "a.x.test", "bb.x.test", "*.x.test", "x.test", "");
const PLAIN = pick("/", "/a", "/a/", "/a/b", "/ab", "/A", "/a.b", "/a/b/c/", "/longer-than-most");
const REGEX = pick("/a/[0-9]+", "/a(/|$)(.*)", "/(a|b)/b", "/.*\\.js$", "/a|/b", "/(?!a)", "/a/(.+)");
const PATH = fc.oneof(
  { weight: 40, arbitrary: fc.tuple(pick("", "", "=", "~"), PLAIN) },
  { weight: 10, arbitrary: fc.tuple(pick("~"), REGEX) },
  { weight: 1, arbitrary: fc.tuple(pick(""), REGEX) },
);
const LINE = fc
  .tuple(HOSTS, PATH, pick(...SERVICES, ...SERVICES, "gone"))
  .map(([host, [mark, path], target]) => `${mark}${host}${path} ${target}`);
const ANNOTATIONS = fc.record({
  "use-regex": rarely(pick("true", "True", "1")),
  "rewrite-target": rarely(pick("/", "/new/$1", "/$2"), 10),
  "ssl-redirect": rarely(pick("false")),
  "force-ssl-redirect": rarely(pick("true"), 15),
  "permanent-redirect": rarely(pick("https://moved.test/"), 20),
  "app-root": rarely(pick("/start"), 15),
  "server-alias": rarely(pick("alias.test", "bb.x.test"), 10),
  "from-to-www-redirect": rarely(pick("true"), 15),
});
const CANARY = fc.record({
  canary: pick("true"),
  "canary-by-header": rarely(pick("X-C"), 2),
  "canary-by-header-value": rarely(pick("v1"), 4),
  "canary-by-header-pattern": rarely(pick("^v[0-9]"), 4),
  "canary-by-cookie": rarely(pick("c"), 2),
  "canary-weight": pick(undefined, 0, 50, 100),
});
const INGRESS = fc.record({
  lines: fc.array(LINE, { maxLength: 4 }),
  annotations: ANNOTATIONS,
  tls: rarely(pick([{ hosts: ["a.x.test"] }])),
  fallback: rarely(pick(...SERVICES)),
});
const REQUEST = fc.record({
  protocol: pick("http", "https"),
  host: pick(
    "a.x.test",
    "a.x.test",
    "a.x.test",
    "A.X.test",
    "bb.x.test",
    "c.x.test",
    "d.c.x.test",
    "x.test",
    "www.x.test",
    "alias.test",
  ),
  path: pick(
    ...[
      "/",
      "/a",
      "/a/",
      "/a/b",
      "/a/b/c",
      "/a/b/c/d",
      "/ab",
      "/abc",
      "/A",
      "/A/B",
      "/a.b",
      "/aXb",
      "/a/12",
      "/b",
      "/b/b",
      "/q/b",
      "/m.js",
      "/longer-than-most",
      "/a//b",
      "/%61/b",
    ],
  ),
  headers: fc.record(
    { "x-c": pick("always", "never", "v1", "v2"), cookie: pick("c=always", "c=never", "z=1; c=always") },
    { requiredKeys: [] },
  ),
});
const ROUND = fc.record({
  primaries: fc.array(INGRESS, { minLength: 4, maxLength: 4 }),
  canaries: fc.array(fc.record({ annotations: CANARY, of: fc.nat(3), target: pick(...SERVICES) }), {
    minLength: 2,
    maxLength: 2,
  }),
  requests: fc.array(REQUEST, { minLength: 80, maxLength: 80 }),
});

/** Always the same names, so that each round replaces the last. */
function ingressesOf({ primaries, canaries }) {
  const fill = (lines, fallback) => (lines.length > 0 || fallback ? lines : ["idle.test/ s0"]);
  return [
    ...primaries.map(({ lines, annotations, tls, fallback }, index) =>
      nginxIngress(`${SPACES[index % 2]}/p${index}`, fill(lines, fallback), annotations, {
        tls,
        defaultBackend: fallback && backend(fallback),
      }),
    ),
    ...canaries.map(({ annotations, of, target }, index) => {
      const lines = fill(primaries[of].lines)
        .slice(0, 1)
        .map((line) => line.replace(/ .*/, ` ${target}`));
      return nginxIngress(`${SPACES[index]}/c${index}`, lines, annotations);
    }),
  ];
}

/** A cluster with the real Traefik behind class `nginx`. */
export class TraefikSandbox extends ClusterSandbox {
  async start() {
    await this.open({ existingContext: "routes", kubernetes: "1.34" });
    const providers = {
      kubernetesIngress: { enabled: false },
      kubernetesIngressNGINX: { enabled: true, publishService: { enabled: true } },
    };
    const keys = SPACES.flatMap((space) => SERVICES.map((name) => `${space}/${name}`));
    await this.apply(
      {
        apiVersion: "networking.k8s.io/v1",
        kind: "IngressClass",
        metadata: { name: "nginx" },
        spec: { controller: "k8s.io/ingress-nginx" },
      },
      ...SPACES.map((space) => namespace(space)),
      ...keys.flatMap((key) => [deployment(key), service(key)]),
    );
    await this.helm("traefik", "traefik", "traefik", { ingressClass: { enabled: false }, providers });
    await this.kubectl("wait deployment --all -A --for=condition=Available --timeout=5m");
    this.urls = {
      http: await this.urlOf("service", "traefik/traefik"),
      https: await this.urlOf("service", "traefik/traefik", "https"),
    };
    this.surroundings = (await this.toolJson("kubectl get services,ingressclasses -A -o json")).items;
    return this;
  }

  /** Sends random requests through random Ingresses, and gives those on which the model and Traefik disagree. */
  async compare({ seed, rounds }) {
    const tally = { compared: 0, leftToChance: 0, disagreements: [] };
    for (const [index, round] of fc.sample(ROUND, { seed, numRuns: rounds, unbiased: true }).entries()) {
      const { decide } = modelOf(
        [...this.surroundings, ...(await this.#load(ingressesOf(round), `r${seed}-${index}.test`))],
        "traefik",
        { complete: true },
      );
      const answers = await Promise.all(
        round.requests.map(({ protocol, host, path, headers }) => this.#ask(protocol, host, path, headers)),
      );
      for (const [at, { protocol, host, path, headers }] of round.requests.entries()) {
        const url = `${protocol}://${host}${path}`;
        const { outcome, beat, uncertain, why } = decide(url, headers);
        if (uncertain || beat.some(({ tied }) => tied)) {
          tally.leftToChance++;
          continue;
        }
        tally.compared++;
        const real = answers[at];
        const allowed = expectedAnswers(outcome, path);
        if (!allowed.includes(real)) tally.disagreements.push({ round: index, url, headers, real, allowed, why });
      }
    }
    await this.kubectl("delete ingress --all -A");
    return tally;
  }

  /** Traefik sees changes in order, so once the last Ingress answers, it has them all. */
  async #load(ingresses, marker) {
    const items = [
      ...ingresses,
      nginxIngress("one/marker", [`${marker}/the-last-ingress-of-this-round s0`], {
        "permanent-redirect": `https://${marker}/`,
      }),
    ];
    const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
    const applied = succeeded(await this.tool("kubectl apply --server-side -f - -o json", { input }));
    await eventually(async () =>
      expect(await this.#ask("http", marker, "/the-last-ingress-of-this-round")).toBe(`301 https://${marker}/;`),
    );
    return JSON.parse(applied.stdout).items;
  }

  async #ask(protocol, host, path, headers) {
    // Traefik presents a certificate that it made up, which nothing can verify.
    const answer = await get(this.urls[protocol] + path, { host, headers, rejectUnauthorized: false });
    if (answer.json) return `${answer.json.namespace}/${answer.json.workload} ${decodeURI(answer.json.path)};`;
    return `${answer.status} ${answer.headers.location?.toLowerCase() ?? ""};`;
  }
}

function expectedAnswers({ backends, path, status, location = "" }, asked) {
  const received = path ?? decodeURI(asked).replace("//", "/");
  // In a split, the share of a Service that does not exist gets 503.
  const answerOf = (one) => (SERVICES.includes(one.service) ? `${one.namespace}/${one.service} ${received};` : "503 ;");
  return backends?.map(answerOf) ?? [`${status} ${location.toLowerCase()};`];
}
