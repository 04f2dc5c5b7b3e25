import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { example, Folder, succeeded } from "../../support/folder.ts";

const folder = new Folder(example("1-alb-shop.yaml"));
let calls = 0;
/** Every run begins at STS, and this one refuses it. So no run gets as far as a call to EKS. */
const sts = createServer((_, response) => {
  calls++;
  response.writeHead(403).end("<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>");
});
beforeAll(() => once(sts.listen(0, "127.0.0.1"), "listening"));
afterAll(() => {
  sts.close();
  folder.remove();
});

async function run(command, variables = () => ({})) {
  const url = `http://127.0.0.1:${sts.address().port}`;
  const keys = { AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test", AWS_EC2_METADATA_DISABLED: "true" };
  calls = 0;
  const { exitCode, all } = await folder.slipway(command, {
    env: { ...keys, AWS_ENDPOINT_URL_STS: url, ...variables(url) },
  });
  return { exitCode, all, calls };
}

test("check warns of a documentation address", async () => {
  expect(succeeded(await folder.slipway("check")).stdout).toMatch(/warning +endpoint-reserved/);
});

test.each(["plan", "up --yes --allow endpoint-reserved"])(
  "against AWS, %s refuses it before any call",
  async (command) => {
    expect(await run(command)).toEqual({
      exitCode: 1,
      all: expect.stringMatching(/error +endpoint-reserved/),
      calls: 0,
    });
  },
);

test.each([
  ["an address of the user's own", "plan", () => ({ ADMIN_CIDR: "203.0.114.7/32" })],
  ["another EKS endpoint", "plan", (url) => ({ AWS_ENDPOINT_URL_EKS: url })],
  ["down", "down --yes", () => ({})],
])("%s is not refused", async (_, command, variables) => {
  expect(await run(command, variables)).toMatchObject({ all: expect.stringContaining("are not valid"), calls: 1 });
});
