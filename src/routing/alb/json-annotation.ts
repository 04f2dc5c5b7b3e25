import { isMapping } from "../../collections/fields.ts";
import type { Annotations } from "./annotations.ts";

/** A value inside a JSON annotation, read as Go decodes it: keys in any case, types strictly, null as absent. */
export class JsonValue {
  readonly raw: unknown;
  readonly #path: string;
  readonly #refuse: (fault: string) => never;

  private constructor(raw: unknown, path: string, refuse: (fault: string) => never) {
    this.raw = raw ?? undefined;
    this.#path = path;
    this.#refuse = refuse;
  }

  static of(annotations: Annotations, name: string, example: string): JsonValue {
    return new JsonValue(annotations.json(name), "", (fault) =>
      annotations.refuse(name, `is invalid: ${fault}`, `Write it like ${example}.`),
    );
  }

  get present(): boolean {
    return this.raw !== undefined;
  }

  get(name: string): JsonValue {
    const found = this.entries().findLast(([key]) => key.toLowerCase() === name.toLowerCase());
    return new JsonValue(found?.[1].raw, this.#path ? `${this.#path}.${name}` : name, this.#refuse);
  }

  entries(): [string, JsonValue][] {
    if (!this.present) return [];
    if (!isMapping(this.raw)) return this.refuse("must be an object");
    return Object.entries(this.raw).map(([key, value]) => [key, new JsonValue(value, key, this.#refuse)]);
  }

  items(): JsonValue[] {
    if (!this.present) return [];
    if (!Array.isArray(this.raw)) return this.refuse("must be a list");
    return this.raw.map((item, index) => new JsonValue(item, `${this.#path}[${index}]`, this.#refuse));
  }

  text(): string | undefined {
    return this.raw === undefined || typeof this.raw === "string" ? this.raw : this.refuse("must be a string");
  }

  requiredText(): string {
    return this.text() || this.refuse("is required");
  }

  integer(min: number, max: number): number | undefined {
    const { raw } = this;
    if (raw === undefined || (typeof raw === "number" && Number.isInteger(raw) && raw >= min && raw <= max)) return raw;
    return this.refuse(`must be a whole number from ${min} to ${max}, without quotes`);
  }

  refuse(fault: string): never {
    return this.#refuse(`${this.#path || "the value"} ${fault}`);
  }
}
