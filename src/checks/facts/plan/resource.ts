import { containsTrue, type Fields, fieldsOf, itemsOf, scalarsOf, textOf } from "../../../collections/fields.ts";
import type { Path } from "../../../diagnostics/source.ts";

export type InstanceKey = string | number | undefined;

/** One instance of a resource or data source in a plan. */
export class Resource {
  readonly address: string;
  /** Such as `module.eks.module.pool["a"]`; empty for the root. */
  readonly module: string;
  /** As its module's expressions name it: `aws_subnet.private`, `data.aws_ami.node`. */
  readonly name: string;
  readonly type: string;
  readonly managed: boolean;
  readonly key: InstanceKey;
  readonly #change: Fields;
  readonly #secrets: Set<string>;

  /** Each sensitive text that is read goes into `secrets`, to be redacted from the findings. */
  constructor(entry: Fields, module: string, change: Fields, secrets: Set<string>) {
    this.address = textOf(entry.address) ?? "";
    this.module = module;
    this.type = textOf(entry.type) ?? "";
    this.managed = entry.mode !== "data";
    this.name = `${this.managed ? "" : "data."}${this.type}.${textOf(entry.name)}`;
    this.key = typeof entry.index === "number" ? entry.index : textOf(entry.index);
    this.#change = change;
    this.#secrets = secrets;
  }

  /** `replace-first` deletes before it creates; `replace-last` is `create_before_destroy`. */
  get action(): "none" | "create" | "update" | "delete" | "replace-first" | "replace-last" {
    const [first, second] = itemsOf(this.#change.actions);
    if (second === "create" || second === "delete") return second === "create" ? "replace-first" : "replace-last";
    if (first === "delete" || first === "forget") return "delete";
    return first === "create" || first === "update" ? first : "none";
  }

  get replaced(): boolean {
    return this.action.startsWith("replace");
  }

  /** The object that exists is deleted, and not merely removed from the state. */
  get destroyed(): boolean {
    return itemsOf(this.#change.actions).includes("delete");
  }

  /** It is created by this plan, so nothing outside the plan can have added to it. */
  get isNew(): boolean {
    return this.action === "create" || this.replaced;
  }

  /** The attributes that force its replacement. */
  get replacedFor(): string[] {
    const names = (path: unknown): string =>
      itemsOf(path)
        .filter((step) => typeof step === "string")
        .join(".");
    return [...new Set(itemsOf(this.#change.replace_paths).map(names))];
  }

  /** Its value after the apply. Undefined when it is not set or not yet known. */
  value(...path: Path): unknown {
    return this.#read("after", path);
  }

  /** Its value now, as the plan's refresh found it. */
  before(...path: Path): unknown {
    return this.#read("before", path);
  }

  text(...path: Path): string | undefined {
    return textOf(this.value(...path)) || undefined;
  }

  number(...path: Path): number | undefined {
    const text = this.text(...path);
    return text !== undefined && /^\d+$/.test(text) ? Number(text) : undefined;
  }

  /** Undefined unless the whole list is known. */
  texts(...path: Path): string[] | undefined {
    const list = this.value(...path);
    return Array.isArray(list) && !this.unknown(...path) ? list.flatMap((item) => textOf(item) || []) : undefined;
  }

  /** Whether it, or any part of it, is known only after the apply. */
  unknown(...path: Path): boolean {
    return containsTrue(flagAt(this.#change.after_unknown, path));
  }

  /** The plan's marks of what is unknown below a path. */
  unknowns(...path: Path): unknown {
    return flagAt(this.#change.after_unknown, path);
  }

  sensitive(...path: Path): boolean {
    return containsTrue(flagAt(this.#change.after_sensitive, path));
  }

  #read(side: "before" | "after", path: Path): unknown {
    const value = path.reduce(step, this.#change[side]) ?? undefined;
    if (containsTrue(flagAt(this.#change[`${side}_sensitive`], path))) {
      for (const text of scalarsOf(value)) this.#secrets.add(text);
    }
    return value;
  }
}

function step(value: unknown, key: string | number): unknown {
  return typeof key === "number" ? itemsOf(value)[key] : fieldsOf(value)[key];
}

/** A mark on a block holds for all that is in it. */
function flagAt(marks: unknown, path: Path): unknown {
  return path.reduce((mark, key) => (mark === true ? true : step(mark, key)), marks);
}
