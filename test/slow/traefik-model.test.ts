import { afterAll, beforeAll, expect, it } from "vitest";
import { TraefikSandbox } from "../support/traefik-sandbox.ts";

const sandbox = new TraefikSandbox();
beforeAll(() => sandbox.start());
afterAll(() => sandbox.stop());

it("the model agrees with the real Traefik over a long sweep", async ({ annotate }) => {
  const seed = Number(process.env.SLIPWAY_TEST_SEED ?? 2);
  const { compared, leftToChance, disagreements } = await sandbox.compare({ seed, rounds: 100 });
  await annotate(`${compared} requests compared; ${leftToChance} more are Traefik's to decide by chance`);
  expect(disagreements).toEqual([]);
  expect(compared).toBeGreaterThan(6000);
});
