import { finding } from "../../../checks/rules/index.ts";
import { memberAt } from "../../../collections/fields.ts";
import type { Finding } from "../../../diagnostics/finding.ts";
import { referencesIn } from "../../../render/references.ts";
import type { Context } from "../../run/context.ts";
import { releaseAddress } from "../inventory.ts";
import { plainValues, type ReleaseState } from "./diff.ts";

/** A `bootstrap` chart is never upgraded, so it keeps the secrets that it was installed with. */
export function undeliveredSecrets(context: Context, releases: readonly ReleaseState[]): Finding[] {
  return releases.flatMap(({ desired, live, syncStatus }) => {
    if (!desired.bootstrap || !live || syncStatus !== "same") return [];
    const secrets = referencesIn(desired.values).flatMap(({ reference, path }) =>
      "secret" in reference ? [{ name: reference.secret, path }] : [],
    );
    const values = secrets.length > 0 ? plainValues(context, desired) : {};
    return secrets
      .filter(({ path }) => memberAt(values, path) !== memberAt(live.values, path))
      .map(({ name, path }) =>
        finding("bootstrap-secret-changed", {
          resource: releaseAddress(desired),
          at: context.loaded.locate(["charts", desired.name, "values", ...path]),
          message: `The value ${path.join(".")}, which holds the secret ${name}, differs from the one that the chart ${desired.name} was installed with. The chart has \`bootstrap: true\`, so it does not get the new one.`,
        }),
      );
  });
}
