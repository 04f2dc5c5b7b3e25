import { createHash } from "node:crypto";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { getCallerIdentity } from "../../../src/drivers/aws/caller.ts";
import { Aws } from "../../../src/drivers/aws/clients.ts";
import { definedVariables } from "../../../src/drivers/environment.ts";
import { ensureProgram } from "../../../src/drivers/toolchain/install.ts";
import { TOOLSETS } from "../../../src/drivers/toolchain/packages.ts";
import { Authority } from "../../../src/sandbox/certificates/authority.ts";
import { Folder } from "../../support/folder.ts";
import { httpProxy, serve } from "../../support/proxy.ts";

const folder = new Folder();
const KEYS = { AWS_ACCESS_KEY_ID: "AKIAEXAMPLE", AWS_SECRET_ACCESS_KEY: "secret" };
const CA = folder.path("ca.pem");
let authority;
let profiles = 0;

beforeAll(async () => {
  authority = await Authority.create("company");
  folder.write("ca.pem", authority.certificate);
  folder.write("other.pem", (await Authority.create("other")).certificate);
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => folder.remove());

/** STS and the SSO portal. STS refuses the keys in `expired`. */
function services(expired = new Set()) {
  let sessions = 0;
  const handler = async (request, response) => {
    let body = "";
    for await (const chunk of request) body += chunk;
    const expiration = Date.now() + 3_600_000;
    if (request.url.startsWith("/federation")) {
      const roleCredentials = { accessKeyId: "ASIASSO", secretAccessKey: "s", sessionToken: "t", expiration };
      return response.end(JSON.stringify({ roleCredentials }));
    }
    const key = /Credential=(\w+)/.exec(request.headers.authorization)[1];
    if (expired.has(key))
      return response.writeHead(403).end("<ErrorResponse><Error><Code>ExpiredToken</Code></Error></ErrorResponse>");
    const action = new URLSearchParams(body).get("Action");
    const result =
      action === "AssumeRole"
        ? `<Credentials><AccessKeyId>ASIA${++sessions}</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>${new Date(expiration).toISOString()}</Expiration></Credentials>`
        : `<Account>111122223333</Account><Arn>${key}</Arn>`;
    response.end(`<${action}Response><${action}Result>${result}</${action}Result></${action}Response>`);
  };
  return handler;
}

function profile(config, credentials = "") {
  const name = `aws-${++profiles}`;
  folder.write(`${name}/config`, config);
  folder.write(`${name}/credentials`, credentials);
  return {
    AWS_CONFIG_FILE: folder.path(name, "config"),
    AWS_SHARED_CREDENTIALS_FILE: folder.path(name, "credentials"),
  };
}

function open(variables) {
  // The SDK's credential providers read this process's own variables.
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const aws = new Aws(variables, "us-east-1");
  onTestFinished(() => aws.close());
  return aws;
}

/** Whether the AWS CLI and slipway each reach STS, and do so through the proxy. */
async function beside(variables, proxy = { asked: [] }) {
  const outcome = (reached) => (reached ? (proxy.asked.splice(0).length > 0 ? "proxied" : "direct") : "failed");
  const program = await ensureProgram(TOOLSETS.aws, "aws", { variables: definedVariables(process.env) });
  const env = { HOME: folder.dir, AWS_REGION: "us-east-1", AWS_MAX_ATTEMPTS: "1", AWS_EC2_METADATA_DISABLED: "true" };
  const options = { env: { ...env, ...variables }, extendEnv: false };
  const cli = outcome(!(await folder.exec(program, ["sts", "get-caller-identity"], options)).failed);
  return { cli, slipway: outcome(await getCallerIdentity(open(variables)).catch(() => false)) };
}

test.for([
  ["HTTPS_PROXY, for loopback too", "https", ({ url }) => ({ HTTPS_PROXY: url }), "proxied"],
  ["the lower-case form first", "https", ({ host }) => ({ https_proxy: host, HTTPS_PROXY: "127.0.0.1:1" }), "proxied"],
  ["no_proxy", "https", ({ url }) => ({ HTTPS_PROXY: url, no_proxy: "a.test, 127.0.0.1" }), "direct"],
  ["HTTP_PROXY for an endpoint without TLS", "http", ({ url }) => ({ HTTP_PROXY: url }), "proxied"],
])("like the AWS CLI, slipway takes %s", async ([, scheme, variablesFor, expected]) => {
  const port = await serve(services(), scheme === "https" ? authority : undefined);
  const proxy = await httpProxy(port);
  const variables = { ...KEYS, AWS_ENDPOINT_URL: `${scheme}://127.0.0.1:${port}`, AWS_CA_BUNDLE: CA };
  expect(await beside({ ...variables, ...variablesFor(proxy) }, proxy)).toEqual({ cli: expected, slipway: expected });
});

test.for([
  ["no CA", () => ({}), "failed"],
  ["the profile's ca_bundle", () => ({ ...profile(`[profile p]\nca_bundle = ${CA}`), AWS_PROFILE: "p" }), "direct"],
  [
    "AWS_CA_BUNDLE first",
    () => ({ ...profile(`[default]\nca_bundle = ${CA}`), AWS_CA_BUNDLE: folder.path("other.pem") }),
    "failed",
  ],
  ["REQUESTS_CA_BUNDLE", () => ({ REQUESTS_CA_BUNDLE: CA }), "direct"],
])("like the AWS CLI, slipway trusts by %s", async ([, variablesFor, expected]) => {
  const variables = { ...KEYS, AWS_ENDPOINT_URL: `https://127.0.0.1:${await serve(services(), authority)}` };
  expect(await beside({ ...variables, ...variablesFor() })).toEqual({ cli: expected, slipway: expected });
});

test("SSL_CERT_FILE counts, as it does for OpenTofu, and a bundle that is missing is named", async () => {
  const variables = { ...KEYS, AWS_ENDPOINT_URL: `https://127.0.0.1:${await serve(services(), authority)}` };
  expect((await getCallerIdentity(open({ ...variables, SSL_CERT_FILE: CA }))).account).toBe("111122223333");
  await expect(getCallerIdentity(open({ ...variables, AWS_CA_BUNDLE: folder.path("none.pem") }))).rejects.toThrow(
    /none\.pem, which AWS_CA_BUNDLE names, cannot be read/,
  );
});

const ROLE = "[default]\nrole_arn = arn:aws:iam::111122223333:role/r\nsource_profile = keys\n";
const keysOf = (name, key) => `[${name}]\naws_access_key_id = ${key}\naws_secret_access_key = s\n`;

test("every client, and the role's own call to STS, goes through the proxy", async () => {
  const port = await serve(services(), authority);
  const proxy = await httpProxy(port);
  const network = { AWS_ENDPOINT_URL: `https://127.0.0.1:${port}`, HTTPS_PROXY: proxy.url, AWS_CA_BUNDLE: CA };
  const aws = open({ ...network, ...profile(ROLE, keysOf("keys", "AKIA1")) });
  expect((await getCallerIdentity(aws)).arn).toBe("ASIA1");
  expect(proxy.asked).toHaveLength(2);
  const { client, sdk } = await aws.s3();
  await client.send(new sdk.DeleteObjectCommand({ Bucket: "b", Key: "k" }));
  expect(proxy.asked).toHaveLength(3);
});

test("a second call without TLS is addressed to the proxy as the first was", async () => {
  const port = await serve(services());
  const proxy = await httpProxy(port);
  const aws = open({ ...KEYS, AWS_ENDPOINT_URL: `http://127.0.0.1:${port}`, HTTP_PROXY: proxy.url });
  await getCallerIdentity(aws);
  await getCallerIdentity(aws);
  expect(proxy.asked).toEqual([`127.0.0.1:${port}`, `127.0.0.1:${port}`]);
});

test("SSO is asked through the proxy, in its own region", async () => {
  const port = await serve(services(), authority);
  const proxy = await httpProxy(port);
  const start = "https://127.0.0.1/start";
  const token = { accessToken: "t", expiresAt: new Date(Date.now() + 3_600_000).toISOString() };
  folder.write(`.aws/sso/cache/${createHash("sha1").update(start).digest("hex")}.json`, JSON.stringify(token));
  const sso = `[default]\nsso_start_url = ${start}\nsso_region = eu-west-1\nsso_account_id = 111122223333\nsso_role_name = r`;
  const network = { AWS_ENDPOINT_URL: `https://127.0.0.1:${port}`, HTTPS_PROXY: proxy.url, AWS_CA_BUNDLE: CA };
  const { SSOClient } = await import("@aws-sdk/nested-clients/sso");
  const send = vi.spyOn(SSOClient.prototype, "send");
  expect((await getCallerIdentity(open({ ...network, ...profile(sso), HOME: folder.dir }))).arn).toBe("ASIASSO");
  expect([proxy.asked.length, await send.mock.contexts[0].config.region()]).toEqual([2, "eu-west-1"]);
});

test("an expired session is renewed from its role, once for all the calls that were refused", async () => {
  const expired = new Set();
  const endpoint = { AWS_ENDPOINT_URL: `http://127.0.0.1:${await serve(services(expired))}` };
  const aws = open({ ...endpoint, ...profile(ROLE, keysOf("keys", "AKIA1")) });
  expired.add((await getCallerIdentity(aws)).arn);
  const callers = await Promise.all([getCallerIdentity(aws), getCallerIdentity(aws), getCallerIdentity(aws)]);
  expect(callers.map(({ arn }) => arn)).toEqual(["ASIA2", "ASIA2", "ASIA2"]);
});

test("keys in the credentials file are read again once they expire, and if they are the same, that is said", async () => {
  const expired = new Set();
  const endpoint = { AWS_ENDPOINT_URL: `http://127.0.0.1:${await serve(services(expired))}` };
  const aws = open({ ...endpoint, ...profile("", keysOf("default", "ASIAOLD")) });
  expired.add((await getCallerIdentity(aws)).arn);
  folder.write(`aws-${profiles}/credentials`, keysOf("default", "ASIANEW"));
  expect((await getCallerIdentity(aws)).arn).toBe("ASIANEW");
  expired.add("ASIANEW");
  await expect(getCallerIdentity(aws)).rejects.toThrow("The AWS credentials have expired");
});
