import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../../../drivers/files/write-atomically.ts";
import type { EksModel } from "../../../../model/eks/model.ts";
import { parseStoredModel, storedModel } from "../../../../model/eks/stored.ts";

/** The engine saves its state only every 20 s. So the Model is noted here first, and struck out once the engine has ended in order. */
export class Journal {
  readonly #file: string;

  constructor(dir: string) {
    this.#file = join(dir, "applying.json");
  }

  /** The Model whose apply may not have been recorded whole. */
  read(): EksModel | undefined {
    return existsSync(this.#file) ? parseStoredModel(readFileSync(this.#file, "utf8")) : undefined;
  }

  begin(model: EksModel): void {
    writeAtomically(this.#file, storedModel(model));
  }

  end(): void {
    rmSync(this.#file, { force: true });
  }
}
