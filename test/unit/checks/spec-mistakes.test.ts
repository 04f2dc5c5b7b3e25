import { afterAll, expect, test } from "vitest";
import { check } from "../../../src/operations/check/index.ts";
import { render } from "../../../src/operations/render.ts";
import { shop } from "../../support/eks.ts";
import { example, Folder } from "../../support/folder.ts";

const today = "2026-12-01";
const found = async (subject, rule) => (await check(subject, { today })).findings.filter((one) => one.rule === rule);
const folder = new Folder();
afterAll(() => folder.remove());

test("an identity without a namespace is in the platform's, and one that misses its app's is a warning", async () => {
  const mailer = { image: "example/api:1", command: ["node", "mailer.js"], args: ["--port", 25] };
  const withIdentity = (serviceAccount) => shop({ "apps.mailer": mailer, "eks.identities": [{ serviceAccount }] });
  const { files, findings } = await render(withIdentity("mailer"), { today });
  expect(Object.values(files).join()).toMatch(/serviceAccountName: mailer[\s\S]*mailer\.js[\s\S]*"25"/);
  expect(findings.map(({ rule }) => rule)).not.toContain("identity-unused");
  expect(await found(withIdentity("loja/mailer"), "identity-unused")).toMatchObject([{ fix: "Write mailer." }]);
  expect(() => shop({ "eks.identities": [{ serviceAccount: "a" }, { serviceAccount: "shop/a" }] })).toThrow();
});

test.each([
  [
    "Deployment/loja/api",
    { spec: { template: { spec: { containers: [{ name: "main", tty: true }] } } } },
    'it has "api"',
  ],
  ["Deployment/api", { spec: { paused: true } }, "Did you mean Deployment/loja/api?"],
])("a patch of %s that cannot work is refused with the name that would", async (address, patch, fix) => {
  const findings = await found(shop({ patches: { [address]: patch } }), "spec-invalid");
  expect(findings).toMatchObject([{ fix: expect.stringContaining(fix) }]);
});

test("Let's Encrypt behind an internal load balancer is a warning, and a public one is not", async () => {
  const behind = (scheme) =>
    shop({
      "ingress.nginx": { scheme },
      "ingress.acme": { email: "ops@example.com" },
      "apps.api.routes": [{ host: "api.example.com", via: "nginx", tls: "auto" }],
    });
  expect(await found(behind("internal"), "certificate-pending")).toHaveLength(1);
  expect(await found(behind("internet-facing"), "certificate-pending")).toEqual([]);
});

test("a spec that extends another is checked when named, and a folder says that it was not", async () => {
  folder.write("base.yaml", example("1-alb-shop.yaml"));
  folder.write("staging.yaml", "extends: ./base.yaml\nname: staging\n");
  folder.write("map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n");
  expect((await check(folder.path("staging.yaml"), { today })).checked.specs).toBe(1);
  expect(await found([folder.dir], "not-checked")).toMatchObject([{ message: expect.stringContaining("base.yaml") }]);
});
