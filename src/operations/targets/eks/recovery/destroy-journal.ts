import { rmSync } from "node:fs";
import { join } from "node:path";
import { readStoredJson } from "../../../../drivers/files/stored-json.ts";
import { writeAtomically } from "../../../../drivers/files/write-atomically.ts";
import type { Identity } from "../opentofu/stored-model.ts";

/** Identifies the platform whose orphaned resources a sweep deletes. */
export interface SweepScope {
  identity: Identity;
  vpcId: string | undefined;
  /** Distinguishes the cluster from a later one of the same name. */
  clusterCreatedAt: number | undefined;
}

/** The engine keeps destroying after slipway is killed. This file tells the next run to resume the sweep, and in which scope. */
export class DestroyJournal {
  readonly #file: string;

  constructor(dir: string) {
    this.#file = join(dir, "destroying.json");
  }

  read(): SweepScope | undefined {
    const fix =
      "Delete the file and run `slipway down` again. Then check the account for resources with the platform's tags.";
    return readStoredJson<SweepScope>(this.#file, ["identity"], fix);
  }

  begin(scope: SweepScope): void {
    writeAtomically(this.#file, JSON.stringify(scope));
  }

  end(): void {
    rmSync(this.#file, { force: true });
  }
}
