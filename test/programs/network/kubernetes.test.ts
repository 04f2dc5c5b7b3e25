import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { definedVariables } from "../../../src/drivers/environment.ts";
import { Helm } from "../../../src/drivers/helm/helm.ts";
import { hostEnvironment } from "../../../src/drivers/host-environment.ts";
import { KubeClient } from "../../../src/drivers/kubernetes/client.ts";
import { connectKubeconfig } from "../../../src/drivers/kubernetes/connect.ts";
import { readContext } from "../../../src/drivers/kubernetes/contexts.ts";
import { Informer } from "../../../src/drivers/kubernetes/informer.ts";
import { CONFIG_MAPS } from "../../../src/drivers/kubernetes/kinds.ts";
import { ensureProgram } from "../../../src/drivers/toolchain/install.ts";
import { TOOLSETS } from "../../../src/drivers/toolchain/packages.ts";
import { Authority } from "../../../src/sandbox/certificates/authority.ts";
import { Folder } from "../../support/folder.ts";
import { httpProxy, serve, socksProxy } from "../../support/proxy.ts";

// On Linux this address leads to loopback, but Go's rules do not count it as that, so they send it through a proxy.
const HOST = "0.0.0.0";
const folder = new Folder();
const program = (name) => ensureProgram(TOOLSETS[name], name, { variables: definedVariables(process.env) });
let authority;

beforeAll(async () => {
  authority = await Authority.create("cluster");
  folder.write("ca.pem", authority.certificate);
});
afterAll(() => folder.remove());

function api(request, response) {
  if (request.url.includes("watch=true"))
    return response.write(
      `${JSON.stringify({ type: "ADDED", object: { metadata: { name: "late", resourceVersion: "2" } } })}\n`,
    );
  const resources = [{ name: "configmaps", kind: "ConfigMap", namespaced: true, verbs: ["list"] }];
  response.end(JSON.stringify({ gitVersion: "v1.34.0", resources, items: [], metadata: { resourceVersion: "1" } }));
}

function kubeconfig(cluster, user = { token: "t" }) {
  const config = {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { "certificate-authority": "ca.pem", ...cluster } }],
    users: [{ name: "u", user }],
  };
  folder.write("config", JSON.stringify(config));
  return { KUBECONFIG: folder.path("config"), HOME: folder.dir };
}

async function open(variables, notify) {
  const connection = await connectKubeconfig(readContext(variables, "c"), variables, undefined, notify);
  const client = new KubeClient(connection, { retryForMs: 0 });
  onTestFinished(() => client.close());
  return client;
}

/** Whether kubectl and slipway each reach the server, and do so through the proxy. */
async function beside(variables, proxy = { asked: [] }) {
  const outcome = (reached) => (reached ? (proxy.asked.splice(0).length > 0 ? "proxied" : "direct") : "failed");
  const options = { env: variables, extendEnv: false };
  const kubectl = outcome(!(await folder.exec(await program("kubectl"), ["get", "--raw=/version"], options)).failed);
  const slipway = outcome(await (await open(variables)).version().catch(() => false));
  return { kubectl, slipway };
}

test.for([
  ["HTTPS_PROXY", HOST, ({ url }) => ({ HTTPS_PROXY: url }), "proxied"],
  ["https_proxy, with no scheme", HOST, ({ host }) => ({ https_proxy: host }), "proxied"],
  ["the upper-case form first", HOST, ({ url }) => ({ HTTPS_PROXY: url, https_proxy: "127.0.0.1:1" }), "proxied"],
  ["no proxy for loopback", "127.0.0.1", ({ url }) => ({ HTTPS_PROXY: url }), "direct"],
  ["a NO_PROXY of other addresses", HOST, ({ url }) => ({ HTTPS_PROXY: url, NO_PROXY: "10.0.0.0/8" }), "proxied"],
  ["a range in no_proxy", HOST, ({ url }) => ({ HTTPS_PROXY: url, no_proxy: "a.test, 0.0.0.0/8" }), "direct"],
  ["no HTTP_PROXY for HTTPS", HOST, ({ url }) => ({ HTTP_PROXY: url }), "direct"],
])("like kubectl, slipway takes %s", async ([, host, variablesFor, expected]) => {
  const port = await serve(api, authority, [HOST, "127.0.0.1"]);
  const proxy = await httpProxy(port);
  const variables = { ...kubeconfig({ server: `https://${host}:${port}` }), ...variablesFor(proxy) };
  expect(await beside(variables, proxy)).toEqual({ kubectl: expected, slipway: expected });
});

test.for([
  ["HTTP", httpProxy],
  ["SOCKS", socksProxy],
])("a kubeconfig's proxy-url over %s wins over the variables, and carries watches", async ([, start]) => {
  const port = await serve(api, authority, ["localhost"]);
  const proxy = await start(port);
  const cluster = { server: `https://localhost:${port}`, "proxy-url": proxy.url };
  const variables = { ...kubeconfig(cluster), HTTPS_PROXY: "127.0.0.1:1", NO_PROXY: "*" };
  expect(await beside(variables, proxy)).toEqual({ kubectl: "proxied", slipway: "proxied" });
  const informer = await Informer.start(await open(variables), CONFIG_MAPS);
  onTestFinished(() => informer.stop());
  await vi.waitFor(() => expect(informer.get({ name: "late" })).toBeDefined(), { timeout: 30_000 });
  expect(proxy.asked).toEqual([expect.stringMatching(/^localhost/)]);
});

test("a proxy's refusal is not taken for the cluster's, and its password is not shown", async () => {
  const port = await serve(api, authority, [HOST]);
  const proxy = await httpProxy(port, { login: "me:p@ss" });
  const as = (login) => ({
    ...kubeconfig({ server: `https://${HOST}:${port}` }),
    HTTPS_PROXY: `${login}@${proxy.host}`,
  });
  expect(await beside(as("me:p%40ss"), proxy)).toEqual({ kubectl: "proxied", slipway: "proxied" });
  await expect((await open(as("me:wrong"))).version()).rejects.toThrow(
    `cannot be reached: the proxy ${proxy.host} answered 403 Forbidden.`,
  );
});

test("SSL_CERT_FILE and SSL_CERT_DIR count unless the kubeconfig names a CA", async () => {
  const server = `https://127.0.0.1:${await serve(api, authority)}`;
  const both = (outcome) => ({ kubectl: outcome, slipway: outcome });
  const variables = kubeconfig({ server, "certificate-authority": "" });
  folder.write("certs/ca.pem", authority.certificate);
  expect(await beside(variables)).toEqual(both("failed"));
  expect(await beside({ ...variables, SSL_CERT_FILE: folder.path("ca.pem") })).toEqual(both("direct"));
  expect(await beside({ ...variables, SSL_CERT_DIR: folder.path("certs") })).toEqual(both("direct"));
  folder.write("other.pem", (await Authority.create("other")).certificate);
  kubeconfig({ server, "certificate-authority": "other.pem" });
  expect(await beside({ ...variables, SSL_CERT_FILE: folder.path("ca.pem") })).toEqual(both("failed"));
});

test("Helm gets the proxy, and relative paths that still hold in its own working folder", async () => {
  let reached = false;
  const port = await serve(
    (_, response) => {
      reached = true;
      response.writeHead(403).end();
    },
    authority,
    [HOST],
  );
  const proxy = await httpProxy(port);
  kubeconfig({ server: `https://${HOST}:${port}`, "certificate-authority": "" });
  const before = process.cwd();
  process.chdir(folder.dir);
  const given = { HOME: folder.dir, KUBECONFIG: "config", SSL_CERT_FILE: "ca.pem", https_proxy: proxy.url };
  const { variables } = hostEnvironment(folder.dir, given);
  process.chdir(before);
  const options = { cluster: { context: "c" }, signal: AbortSignal.timeout(120_000), onCommand() {} };
  const helm = new Helm({ program: await program("helm"), variables, ...options });
  await expect(helm.uninstall({ name: "any", namespace: "default" }, 10)).rejects.toThrow("exit code 1");
  expect([reached, proxy.asked[0]]).toEqual([true, `${HOST}:${port}`]);
});

const plugin = { exec: { command: "/bin/sh", args: [folder.path("plugin.sh")] } };
const pluginGives = (status, first = "") =>
  folder.write("plugin.sh", `${first}\nprintf %s '${JSON.stringify({ status })}'`);

test("a credential plugin's prompt is shown while the plugin waits", async () => {
  const server = `https://127.0.0.1:${await serve(api, authority)}`;
  const signedIn = folder.path("signed-in");
  pluginGives(
    { token: "t" },
    `echo "Enter the code ABCD" >&2; for _ in $(seq 100); do [ -e ${signedIn} ] || sleep 0.1; done; [ -e ${signedIn} ] || exit 1`,
  );
  await open(kubeconfig({ server }, plugin), (line) => folder.write("signed-in", line));
  expect(folder.read("signed-in")).toBe("Enter the code ABCD");
});

test("a 401 runs the plugin again, once for all the requests that it refused", async () => {
  let valid = "first";
  const port = await serve(
    (request, response) =>
      request.headers.authorization === `Bearer ${valid}` ? api(request, response) : response.writeHead(401).end(),
    authority,
  );
  pluginGives({ token: "first" });
  const client = await open(kubeconfig({ server: `https://127.0.0.1:${port}` }, plugin));
  await client.version();
  valid = "second";
  pluginGives({ token: "second" }, `echo ran >> ${folder.path("runs")}`);
  expect(await Promise.all([client.version(), client.version(), client.version()])).toHaveLength(3);
  expect(folder.read("runs")).toBe("ran\n");
  valid = "third";
  await expect(client.version()).rejects.toMatchObject({ status: 401, message: expect.stringMatching(/expired/) });
});

test("a plugin's new client certificate replaces the refused one", async () => {
  let valid = "first";
  const port = await serve(
    (request, response) =>
      request.socket.getPeerCertificate().subject?.CN === valid
        ? api(request, response)
        : response.writeHead(401).end(),
    authority,
    ["127.0.0.1"],
    { requestCert: true, ca: authority.certificate },
  );
  const issue = async () => {
    const { certificate, key } = await authority.issue({ commonName: valid });
    pluginGives({ clientCertificateData: certificate, clientKeyData: key });
  };
  await issue();
  const client = await open(kubeconfig({ server: `https://127.0.0.1:${port}` }, plugin));
  await client.version();
  valid = "second";
  await issue();
  expect(await client.version()).toBe("v1.34.0");
});
