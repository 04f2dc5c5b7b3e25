import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { StateBucket } from "../../../src/drivers/aws/state-bucket.ts";
import { readInterruption } from "../../../src/drivers/opentofu/interruption.ts";
import { isDetachedRunning } from "../../../src/drivers/processes/detached.ts";
import { StateStore } from "../../../src/operations/targets/eks/opentofu/state-store.ts";
import { DestroyJournal } from "../../../src/operations/targets/eks/recovery/destroy-journal.ts";
import { Folder } from "../../support/folder.ts";

const folder = new Folder();
afterAll(() => folder.remove());
afterEach(() => vi.restoreAllMocks());

const damaged = (where) => ({ message: `${where} is damaged.`, fix: expect.any(String) });

describe.each(['{"cut', "", "null", "{}"])("stored JSON that reads '%s'", (text) => {
  test.each([
    ["destroying.json", () => new DestroyJournal(folder.dir).read()],
    ["interrupted.json", () => readInterruption(folder.dir)],
    ["process.json", () => isDetachedRunning(folder.path("process.json"))],
  ])("%s is named, with a fix", async (name, read) => {
    folder.write(name, text);
    await expect(async () => read()).rejects.toMatchObject(damaged(folder.path(name)));
  });

  test("the state's lock is named, with a fix", async () => {
    vi.spyOn(StateBucket.prototype, "read").mockResolvedValue({ text });
    const store = new StateStore(folder.dir, { variables: {} }, { bucket: "b", key: "k", region: "eu-west-1" });
    await expect(store.lock()).rejects.toMatchObject(damaged("s3://b/k.tflock"));
  });
});
