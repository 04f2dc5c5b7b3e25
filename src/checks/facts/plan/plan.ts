import { type Fields, fieldsOf, itemsOf, scalarsOf, textOf, valueAt } from "../../../collections/fields.ts";
import { groupBy } from "../../../collections/maps.ts";
import type { Finding, SourceRange } from "../../../diagnostics/finding.ts";
import type { PlanDocument } from "../../../manifests/input.ts";
import { Resource } from "./resource.ts";

/** The output of `terraform show -json`, with its resources found by type and by name. No field's type is trusted. */
export class Plan {
  /** The root module of the configuration. */
  readonly configuration: Fields;
  /** What will exist after the apply, data sources included. */
  readonly resources: readonly Resource[];
  /** What the apply deletes or replaces, deposed objects included. */
  readonly destroyed: readonly Resource[];
  readonly #document: PlanDocument;
  readonly #byType: Map<string, Resource[]>;
  readonly #deleted: Map<string, Resource[]>;
  readonly #secrets = new Set<string>();
  #offsets: Map<string, number> | undefined;

  constructor(document: PlanDocument) {
    const { value } = document;
    this.#document = document;
    this.configuration = fieldsOf(valueAt(value, "configuration", "root_module"));
    const changes = itemsOf(value.resource_changes).map(fieldsOf);
    const instances = changes.map(
      (entry) => new Resource(entry, textOf(entry.module_address) ?? "", fieldsOf(entry.change), this.#secrets),
    );
    const changed = instances.filter((_, index) => changes[index]?.deposed === undefined);
    this.destroyed = instances.filter(({ managed, destroyed }) => managed && destroyed);
    // Data sources that were read, and whatever `-target` left out, are only in the prior state.
    const listed = new Set(changes.flatMap(({ address, previous_address }) => [address, previous_address]));
    const all = [...changed, ...this.#prior(valueAt(value, "prior_state", "values", "root_module"), listed)];
    this.resources = all.filter(({ action }) => action !== "delete");
    this.#byType = groupBy(this.resources, ({ type }) => [type]);
    this.#deleted = groupBy(all, ({ type, action }) => (action === "delete" ? [type] : []));
    for (const [name, variable] of Object.entries(fieldsOf(this.configuration.variables))) {
      if (fieldsOf(variable).sensitive !== true) continue;
      for (const text of scalarsOf(valueAt(value, "variables", name, "value"))) this.#secrets.add(text);
    }
  }

  ofType(...types: string[]): Resource[] {
    return types.flatMap((type) => this.#byType.get(type) ?? []);
  }

  managed(...types: string[]): Resource[] {
    return this.ofType(...types).filter(({ managed }) => managed);
  }

  deleted(type: string): readonly Resource[] {
    return this.#deleted.get(type) ?? [];
  }

  /** Where a finding about a resource points. It has no excerpt, since a plan holds secrets in plain text. */
  about(resource: Resource): Pick<Finding, "at" | "resource"> {
    return { at: this.place(resource), resource: resource.address };
  }

  place({ address }: Resource): SourceRange {
    const { source, start, end } = this.#document.place;
    if (!this.#offsets) {
      const from = Math.max(start, source.text.indexOf('"resource_changes"', start));
      const matches = [...source.text.slice(from, end).matchAll(/"address":\s*("[^"\\]*(?:\\.[^"\\]*)*")/g)];
      this.#offsets = new Map(matches.reverse().map((match) => [JSON.parse(match[1] ?? '""'), from + match.index]));
    }
    const offset = this.#offsets.get(address) ?? start;
    return { ...source.range(offset, offset), excerpt: undefined };
  }

  /** A finding with each sensitive value that the rules have read redacted. */
  withoutSecrets(finding: Finding): Finding {
    const secrets = [...this.#secrets].filter(Boolean).sort((a, b) => b.length - a.length);
    const redacted = (text: string): string =>
      secrets.reduce((rest, secret) => {
        if (!rest.includes(secret)) return rest;
        // A short value, such as a count, is redacted only where it stands alone.
        const alone =
          /^[\w.]{1,3}$/.test(secret) && new RegExp(`(?<![\\w.])${secret.replaceAll(".", "\\.")}(?!\\.?\\w)`, "g");
        return rest.replaceAll(alone || secret, "(sensitive)");
      }, text);
    return { ...finding, message: redacted(finding.message), fix: redacted(finding.fix) };
  }

  #prior(module: unknown, listed: ReadonlySet<unknown>): Resource[] {
    const { address, resources, child_modules } = fieldsOf(module);
    const own = itemsOf(resources)
      .map(fieldsOf)
      .filter((entry) => !listed.has(entry.address) && entry.deposed_key === undefined)
      .map((entry) => {
        const { values, sensitive_values: marks } = entry;
        const change = { before: values, after: values, before_sensitive: marks, after_sensitive: marks };
        return new Resource(entry, textOf(address) ?? "", change, this.#secrets);
      });
    return [...own, ...itemsOf(child_modules).flatMap((child) => this.#prior(child, listed))];
  }
}
