import { type ScalarTag, Schema, stringify } from "yaml";

/** Go's parser takes these for numbers, though one or both versions of YAML do not. */
const NUMBER_TO_GO = /^[-+]?(0[xob][\da-f_]+|[\d_]*(\.[\d_]*)?(e[-+]?[\d_]+)?)$/i;
/** To Go's parser these are line breaks, or not allowed at all, unless they are escaped. */
const NEEDS_ESCAPE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
const NEEDS_QUOTES = new RegExp(`${NUMBER_TO_GO.source}|${NEEDS_ESCAPE.source}|^<<$`, "i");

/** Strings that the library would leave plain, and that Go would then read as something else. */
const QUOTED_STRING: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  test: NEEDS_QUOTES,
  identify: (value) => typeof value === "string" && NEEDS_QUOTES.test(value),
  resolve: (text) => text,
  stringify: ({ value }) =>
    JSON.stringify(value).replace(NEEDS_ESCAPE, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`),
};
const schema = new Schema({ schema: "yaml-1.1", customTags: (tags) => [QUOTED_STRING, ...tags] });

/** YAML in which every string is still that string when Kubernetes or Helm reads it: `on`, `no` and `0755` too. */
export function toYaml(value: unknown): string {
  return stringify(value, { schema, aliasDuplicateObjects: false, lineWidth: 0 });
}
