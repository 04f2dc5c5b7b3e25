import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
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
    return existsSync(this.#file) ? JSON.parse(readFileSync(this.#file, "utf8")) : undefined;
  }

  begin(scope: SweepScope): void {
    writeAtomically(this.#file, JSON.stringify(scope));
  }

  end(): void {
    rmSync(this.#file, { force: true });
  }
}
