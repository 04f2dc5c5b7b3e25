import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../../../drivers/files/write-atomically.ts";
import type { Identity } from "../opentofu/stored-model.ts";

/** Whose leftovers a sweep removes. */
export interface SweepScope {
  identity: Identity;
  vpcId: string | undefined;
  /** Tells the cluster from a later one of the same name. */
  clusterCreatedAt: number | undefined;
}

/** An engine that outlives its run goes on destroying. This tells the next run to sweep for it, and where. */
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
