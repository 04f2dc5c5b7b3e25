import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../../../drivers/files/write-atomically.ts";
import type { EksModel } from "../../../../model/eks/model.ts";
import { parseStoredModel, storedModel } from "../../../../model/eks/stored.ts";

/** Records the Model before an apply, since the engine saves its state only every 20 s. The file is deleted after a clean exit. */
export class Journal {
  readonly #file: string;

  constructor(dir: string) {
    this.#file = join(dir, "applying.json");
  }

  /** The Model whose apply may be only partly recorded in the state. */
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
