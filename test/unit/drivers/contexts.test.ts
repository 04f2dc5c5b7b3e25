import { afterAll, expect, test } from "vitest";
import { connectKubeconfig } from "../../../src/drivers/kubernetes/connect.ts";
import { parseKubeconfig, readContext } from "../../../src/drivers/kubernetes/contexts.ts";
import { Folder } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());

const PLUGIN =
  "console.log(JSON.stringify({status: {token: [process.env.GIVEN, process.env.OWN, process.env.HOME].join()}}))";
folder.write("one/ca.pem", "the authority");
folder.write(
  "one/config",
  JSON.stringify({
    "current-context": "current",
    contexts: [
      { name: "current", context: { cluster: "other", user: "u" } },
      { name: "prod", context: { cluster: "prod", user: "u" } },
    ],
    clusters: [{ name: "prod", cluster: { server: "https://127.0.0.1:1", "certificate-authority": "ca.pem" } }],
  }),
);
folder.write(
  "two",
  JSON.stringify({
    clusters: [{ name: "prod", cluster: { server: "https://127.0.0.1:2" } }],
    users: [
      {
        name: "u",
        user: { exec: { command: process.execPath, args: ["-e", PLUGIN], env: [{ name: "OWN", value: "own" }] } },
      },
    ],
  }),
);
const variables = {
  KUBECONFIG: ["absent", "one/config", "two"].map((name) => folder.path(name)).join(":"),
  GIVEN: "given",
};

test("files merge as in kubectl, and a plugin sees only the variables that it was given", async () => {
  const connection = await connectKubeconfig(readContext(variables, "prod"), variables);
  expect(connection).toMatchObject({
    server: "https://127.0.0.1:1",
    tls: { ca: "the authority", rejectUnauthorized: true },
  });
  expect(await connection.headers()).toEqual({ authorization: "Bearer given,own," });
});

test("a missing context is refused, and the current one is not used in its place", () => {
  expect(() => readContext(variables, "prd")).toThrow(expect.objectContaining({ fix: "Did you mean prod?" }));
});

test("a broken kubeconfig is named by its line, which is not quoted", () => {
  folder.write("broken", "users:\n- name: u\n  user: {token: s3cret\n");
  expect(() => readContext({ KUBECONFIG: folder.path("broken") }, "prod")).toThrow(
    /^\S+broken:\d is not a valid kubeconfig\.$/,
  );
});

const connect = (user, cluster = {}) => {
  const config = {
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "u", user }],
  };
  return connectKubeconfig(parseKubeconfig(JSON.stringify(config), "test"), {});
};

test("an empty field is one that is not set", async () => {
  const connection = await connect(
    { token: "t", tokenFile: "", "client-certificate": "", "client-key-data": "", as: "" },
    { "proxy-url": "", "certificate-authority": "" },
  );
  expect([connection.proxy, connection.tls]).toEqual([undefined, { ca: expect.any(Array), rejectUnauthorized: true }]);
  expect(await connection.headers()).toEqual({ authorization: "Bearer t" });
});

test("a user is impersonated with its groups, as Helm does from the same file", async () => {
  expect(await (await connect({ as: "me", "as-uid": "7", "as-groups": ["a", "b"] })).headers()).toEqual({
    "impersonate-user": "me",
    "impersonate-uid": "7",
    "impersonate-group": ["a", "b"],
  });
});

test("a plugin that fails to renew its credential is run again for the next request", async () => {
  const print = (token) =>
    `printf %s '${JSON.stringify({ status: { token, expirationTimestamp: "2000-01-01T00:00:00Z" } })}'`;
  folder.write("plugin.sh", print("first"));
  const connection = await connect({ exec: { command: "/bin/sh", args: [folder.path("plugin.sh")] } });
  folder.write("plugin.sh", "exit 1");
  await expect(connection.headers()).rejects.toThrow("exit code 1");
  folder.write("plugin.sh", print("second"));
  expect(await connection.headers()).toEqual({ authorization: "Bearer second" });
});
