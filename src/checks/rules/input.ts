import type { Rules } from "./rule.ts";

export const INPUT_RULES = {
  "spec-invalid": {
    severity: "error",
    mistake: "The spec does not parse, has an unknown key or a wrong value, or uses a variable that is not set.",
    consequence: "slipway cannot tell what to build, so it does nothing. This rule cannot be lifted.",
    fix: "Mend each place that is shown. docs/spec.md lists the fields.",
  },
  "not-ours": {
    severity: "error",
    mistake:
      "A platform of this name belongs to another project; or something with the name of one of its objects exists, and does not carry its label or tag.",
    consequence: "Applying would overwrite someone else's object, and `down` would later delete it.",
    fix: "Choose another name, or take it over with `--adopt`.",
  },
  "data-loss": {
    severity: "error",
    mistake:
      "A Terraform plan deletes or replaces a data store, such as a database, bucket, volume, queue or key; or the delete policy of a Helm hook deletes a volume.",
    consequence: "The data in it is lost. `checks.allow` cannot suppress this rule.",
    fix: "Undo the edit; use a `moved` block to rename the resource; or keep it with a `removed` block that has `destroy = false`. Give a hook the delete policy `hook-failed`. If the data may go, pass `--allow data-loss`.",
  },
  "platform-renamed": {
    severity: "warning",
    mistake: "The spec's `name` is edited after `up`.",
    consequence: "A second platform is made. The first keeps running, and keeps costing.",
    fix: "Run `slipway down` with the old name once you have moved over.",
  },
  "input-invalid": {
    severity: "error",
    mistake: "A file cannot be read as manifests or as a plan, or is past one of the limits.",
    consequence: "What it holds is not checked.",
    fix: "Mend the file at the place that is shown, or leave it out.",
  },
  "placeholder-unexpanded": {
    severity: "error",
    mistake:
      "A manifest or a values file has `${NAME}` where a value belongs. Scripts and programs' own settings files may have it.",
    consequence:
      "slipway applies these files as they are written, so the image, host or password would be that very text.",
    fix: "Write the value, or move it to the spec. Allow this rule only if a program in the cluster fills it in.",
  },
  "not-checked": {
    severity: "warning",
    mistake: "Part of what was asked for could not be read, such as a kind that this user may not list.",
    consequence: "A mistake there goes unseen, so the absence of findings proves nothing about it.",
    fix: "Run the check as a user who may list it. Helm's releases need `list` on Secrets.",
  },
  "duplicate-key": {
    severity: "error",
    mistake: "One map has the same key twice.",
    consequence:
      "Most tools keep the last value and drop the first without a word; strict validation refuses the object.",
    fix: "Keep one of the two, or merge them.",
  },
} satisfies Rules;
