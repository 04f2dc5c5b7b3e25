import { afterAll, beforeAll, expect, it } from "vitest";
import { Authority } from "../../src/sandbox/certificates/authority.ts";
import { FEATURES, readFeature } from "../support/conformance.ts";
import { succeeded } from "../support/folder.ts";
import { nginxIngress } from "../support/ingresses.ts";
import { conform } from "../support/live-conformance.ts";
import { sequence } from "../support/sequence.ts";
import { TraefikSandbox } from "../support/traefik-sandbox.ts";

sequence();

const sandbox = new TraefikSandbox();
beforeAll(() => sandbox.start());
afterAll(() => sandbox.stop());

it("sends random requests where the model says", async () => {
  const { compared, disagreements } = await sandbox.compare({ seed: 1, rounds: 10 });
  expect(disagreements).toEqual([]);
  expect(compared).toBeGreaterThan(600);
});

it("routes --live reads the cluster, knows its controller, and lays files over it", async () => {
  await sandbox.apply(nginxIngress("one/live", ["a.test/ s0", "a.test/gone gone"]));
  sandbox.write("new.json", JSON.stringify(nginxIngress("two/new", ["a.test/new s1"])));
  const ask = async (args) => (await sandbox.json(`routes --context routes ${args}`)).results;
  expect(await ask("--url a.test/new")).toMatchObject([{ controller: "traefik", ingress: "one/live" }]);
  expect(await ask("--url a.test/gone")).toMatchObject([{ action: "fixed", status: 503 }]);
  expect(await ask("new.json --url a.test/new")).toMatchObject([
    { ingress: "two/new", file: "new.json", beat: [{ ingress: "one/live" }] },
  ]);
  await sandbox.kubectl("delete ingress live -n one");
});

// One at a time, since a default backend takes the requests that the other features expect to fail.
it.for(FEATURES.toReversed())("conforms to %s", async (name, context) => {
  const namespace = name.replace("_", "-");
  const feature = readFeature(context, name, { namespace, className: "nginx" });
  const authority = await Authority.create("test");
  const extra = [];
  if (feature.tls) {
    const { certificate, key } = await authority.issue({ hosts: [feature.tls.host] });
    const stringData = { "tls.crt": certificate, "tls.key": key };
    extra.push({
      apiVersion: "v1",
      kind: "Secret",
      type: "kubernetes.io/tls",
      metadata: { namespace, name: feature.tls.secret },
      stringData,
    });
  }
  const unexposed = await conform(sandbox, "traefik", name, feature, { ca: authority.certificate, extra });
  if (unexposed) {
    succeeded(unexposed);
    // Once a later Ingress has its address, this one has been passed over.
    await sandbox.apply(nginxIngress(`${namespace}/later`, ["later.test/ s0"]));
    await sandbox.urlOf("ingress", `${namespace}/later`);
    expect((await sandbox.show("ingress", `${namespace}/${namespace}`)).status.loadBalancer).toEqual({});
  }
  await sandbox.kubectl(`delete ingress --all -n ${namespace}`);
});
