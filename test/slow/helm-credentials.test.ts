import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { definedVariables } from "../../src/drivers/environment.ts";
import { Helm } from "../../src/drivers/helm/helm.ts";
import { ensureProgram } from "../../src/drivers/toolchain/install.ts";
import { TOOLSETS } from "../../src/drivers/toolchain/packages.ts";
import { Authority } from "../../src/sandbox/certificates/authority.ts";
import { listenOnLoopback } from "../../src/sandbox/processes/ports.ts";

test.for([
  ["a token", { token: true }],
  ["a certificate", { certificate: true }],
  ["both, as AKS hands out", { token: true, certificate: true }],
])("Helm signs in with %s, while its kubeconfig on disk holds no secret", async ([, has]) => {
  const authority = await Authority.create("cluster");
  const [serving, own] = [await authority.issue({ hosts: ["127.0.0.1"] }), await authority.issue({ commonName: "me" })];
  const tls = { cert: serving.certificate, key: serving.key, ca: authority.certificate };
  let file;
  let seen;
  const server = createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, (request, response) => {
    seen ??= {
      authorization: request.headers.authorization,
      holder: request.socket.getPeerCertificate().subject?.CN,
      onDisk: readFileSync(file, "utf8"),
    };
    response.writeHead(403).end();
  });
  onTestFinished(() => server.close());
  const cluster = {
    server: `https://127.0.0.1:${await listenOnLoopback(server)}`,
    "certificate-authority-data": btoa(authority.certificate),
  };
  const user = {
    ...(has.token && { token: "s3cret" }),
    ...(has.certificate && { "client-certificate-data": btoa(own.certificate), "client-key-data": btoa(own.key) }),
  };
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "c",
    clusters: [{ name: "c", cluster }],
    users: [{ name: "u", user }],
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
  };
  const helm = new Helm({
    program: await ensureProgram(TOOLSETS.helm, "helm", { variables: definedVariables(process.env) }),
    variables: {},
    cluster: { kubeconfig },
    signal: AbortSignal.timeout(60_000),
    onCommand(argv) {
      file = argv.at(-1);
    },
  });

  await expect(helm.uninstall({ name: "any", namespace: "default" }, 10)).rejects.toThrow("exit code 1");
  expect([seen.authorization, seen.holder]).toEqual([has.token && "Bearer s3cret", has.certificate && "me"]);
  for (const secret of ["s3cret", btoa(own.key), "PRIVATE KEY"]) expect(seen.onDisk).not.toContain(secret);
});
