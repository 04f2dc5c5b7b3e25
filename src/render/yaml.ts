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

/** A name or key that no version of YAML reads as a boolean, null or number. */
const PLAIN_NAME = /^(?!(?:y|n|yes|no|on|off|true|false|null|e[-\d_]*)$)[a-z][\w./-]*$/i;
/** Most strings of a manifest. The library would test each against every other type before it left it plain. */
const PLAIN_STRING: ScalarTag = {
  ...QUOTED_STRING,
  test: PLAIN_NAME,
  identify: (value) => typeof value === "string" && PLAIN_NAME.test(value),
  stringify: ({ value }) => String(value),
};
const schema = new Schema({ schema: "yaml-1.1", customTags: (tags) => [PLAIN_STRING, QUOTED_STRING, ...tags] });

/** YAML in which every string is still that string when Kubernetes or Helm reads it: `on`, `no` and `0755` too. */
export function toYaml(value: unknown): string {
  // Without `directives: false`, the library walks the whole document once more to look for tags.
  return stringify(value, { schema, aliasDuplicateObjects: false, directives: false, lineWidth: 0 });
}
