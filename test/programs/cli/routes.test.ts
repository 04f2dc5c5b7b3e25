import { afterAll, expect, it } from "vitest";
import { stringify } from "yaml";
import { example, Folder, succeeded } from "../../support/folder.ts";
import { albIngress, forwardTo, headerIs, nginxIngress } from "../../support/ingresses.ts";

const folder = new Folder(example("1-alb-shop.yaml"));
afterAll(() => folder.remove());

const yamlOf = (...objects) => objects.map((object) => stringify(object)).join("---\n");
const results = async (args, input = "") =>
  JSON.parse(succeeded(await folder.slipway(["routes", "--json", ...args], { input })).stdout).results;

it("prints a spec's table, and explains a request with the rule that it beat", async () => {
  expect(succeeded(await folder.slipway("routes")).stdout).toMatch(
    /alb\/loja\n.*\n.*1 .*\/api \/api\/\* +loja\/api:8080.*\n.*2 .*\/\* +loja\/web:80/,
  );
  const backends = [{ namespace: "loja", service: "api", port: 8080, weight: 100 }];
  const beat = [{ ingress: expect.stringMatching(/^loja\/web/), why: expect.stringContaining("group.order") }];
  expect(await results(["--url", "http://any/api/x"])).toMatchObject([
    { entry: "alb/loja", action: "forward", backends, beat },
  ]);
  expect(await results(["slipway.yaml", "--url", "https://any/"])).toMatchObject([
    { action: "none", why: expect.stringContaining("no HTTPS listener") },
  ]);
});

it("gives one result for each load balancer and class, by header, method and controller", async () => {
  const annotations = {
    "conditions.beta": [
      headerIs("X-Track", "beta"),
      { field: "http-request-method", httpRequestMethodConfig: { values: ["POST"] } },
    ],
    "actions.split": forwardTo({ old: 3, new: 1, idle: 0 }),
  };
  const input = yamlOf(
    albIngress("a/alb", ["/ beta", "/ split:use-annotation"], annotations),
    nginxIngress("a/nginx", ["/docs all", "=/docs one"]),
  );
  const ask = async (...args) =>
    (await results(["-", "--url", "h.test/docs", ...args], input)).map(
      ({ entry, backends }) => `${entry} ${backends.map(({ service, weight }) => service + weight)}`,
    );
  expect(await ask("--header", "x-track: Beta")).toEqual(["alb/edge old75,new25", "nginx one100"]);
  expect(await ask("--header", "x-track: Beta", "--method", "post", "--controller", "traefik")).toEqual([
    "alb/edge beta100",
    "nginx all100",
  ]);
});

it("fails for a group that the controller refuses, with the file and line", async () => {
  folder.write("bad.yaml", yamlOf(albIngress("a/a", ["/* web"])));
  const { exitCode, stderr } = await folder.slipway("routes bad.yaml --url h.test");
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/bad\.yaml:\d+:\d+ +error +route-wildcard-in-path/)]);
});

it.each([
  [["--url", "ftp://h"], "is not an HTTP URL"],
  [["--url", "h", "--header", "X"], "is not a header"],
  [["--header", "X: 1"], "Add --url"],
  [["absent.yaml"], "absent.yaml"],
])("explains what is wrong with %j", async (args, message) => {
  const { exitCode, stderr } = await folder.slipway(["routes", ...args]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});
