import type { Tags } from "yaml";

/** Helm reads YAML 1.1, except that dates and times stay text. */
export const HELM_YAML = {
  version: "1.1",
  customTags: (tags: Tags): Tags =>
    tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME")),
} as const;
