import { homedir } from "node:os";
import { expect, test } from "vitest";
import { defaultName } from "../../../src/cli/init/name.ts";

test.for([
  ["/srv/My Shop!", /^my-shop$/],
  ["/srv/shop/deploy", /^shop$/],
  ["/srv/shop/.infra/k8s/prod", /^shop-prod$/],
  ["/srv/a-project-with-a-very-long-name/staging", /^a-project-with-a-staging$/],
  ["/workspace/2026", /^platform-[0-9a-f]{6}$/],
  [`${homedir()}/deploy`, /^platform-[0-9a-f]{6}$/],
])("init in %s names the platform after its project", ([dir, name]) => {
  expect(defaultName(dir)).toMatch(name);
});
