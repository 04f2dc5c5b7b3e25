import { goBoolean, goInteger } from "../go.ts";
import { type Annotated, annotationOrigin } from "../ingress.ts";
import { type Origin, Refusal } from "../problem.ts";
import type { Pairs } from "./table.ts";

export const ALB_PREFIX = "alb.ingress.kubernetes.io/";

/** Reads annotations as the controller parses them. Of several owners, the first that has an annotation wins. */
export class Annotations {
  readonly #owners: readonly [Annotated, ...Annotated[]];
  readonly #prefix: string;

  constructor(owners: readonly [Annotated, ...Annotated[]], prefix: string = ALB_PREFIX) {
    this.#owners = owners;
    this.#prefix = prefix;
  }

  origin(name: string): Origin {
    return annotationOrigin(this.#owner(name), this.#prefix + name);
  }

  text(name: string): string | undefined {
    return this.#owner(name).annotations.get(this.#prefix + name);
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    return this.#parse(name, `one of ${choices.join(", ")}`, (text) => choices.find((choice) => choice === text));
  }

  flag(name: string): boolean | undefined {
    return this.#parse(name, '"true" or "false"', goBoolean);
  }

  integer(name: string, min: number, max: number): number | undefined {
    return this.#parse(name, `a whole number from ${min} to ${max}`, (text) => {
      const value = goInteger(text);
      return value !== undefined && value >= min && value <= max ? value : undefined;
    });
  }

  list(name: string): string[] | undefined {
    return this.text(name)
      ?.split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  }

  pairs(name: string): Pairs {
    const entries = (this.list(name) ?? []).map((item): [string, string] => {
      const split = item.indexOf("=");
      if (split < 1) this.refuse(name, `has "${item}" where key=value is needed`, "Write it as key=value,key=value.");
      return [item.slice(0, split), item.slice(split + 1)];
    });
    return Object.fromEntries(entries);
  }

  json(name: string): unknown {
    const text = this.text(name);
    try {
      return text === undefined ? undefined : JSON.parse(text);
    } catch {
      return this.refuse(name, "is not valid JSON", "Fix the JSON: double quotes, and no comma after the last item.");
    }
  }

  refuse(name: string, fault: string, fix: string): never {
    const origin = this.origin(name);
    const message = `Annotation ${name} of ${origin.object.kind} ${origin.key} ${fault}.`;
    throw new Refusal({ rule: "alb-annotation-invalid", message, fix, origin });
  }

  #parse<T>(name: string, expected: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return parse(text) ?? this.refuse(name, `is "${text}", not ${expected}`, `Set it to ${expected}.`);
  }

  #owner(name: string): Annotated {
    return this.#owners.find(({ annotations }) => annotations.has(this.#prefix + name)) ?? this.#owners[0];
  }
}
