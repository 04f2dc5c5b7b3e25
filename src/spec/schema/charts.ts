import type * as z from "zod/mini";
import { CHARTS } from "../../catalog/charts.ts";
import { nearest } from "../../diagnostics/nearest.ts";
import { quoted } from "../../diagnostics/words.ts";
import { freeForm } from "./free-form.ts";
import type { Report } from "./issues.ts";
import { dnsLabel, duration, filePath, flag, matching, nameOrPath, scalar } from "./scalars.ts";
import { checked, converted, list, mapOf, optional, required, section } from "./structure.ts";

/** A range would make every plan a guess. */
export const chartVersion = matching(
  /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/,
  "an exact version",
  "Write all three numbers, as 3.4.0.",
);

const REPOSITORY_FIX =
  "Write an https:// or oci:// URL alone. For a private one, first run `helm repo add` or `helm registry login`.";

/** Credentials in a URL would reach Helm's command line. */
export const chartRepository = scalar(
  { type: "a chart repository without credentials" },
  REPOSITORY_FIX,
  (url, refuse) => {
    if (/^(https?|oci):\/\/([^\s@/:]+|\[[\da-f:]+\])(:\d+)?(\/\S*)?$/.test(url)) return url;
    return refuse(
      `${url.includes("@") ? "This" : quoted(url)} is not a chart repository without credentials.`,
      REPOSITORY_FIX,
    );
  },
);

export const builtInChartFields = {
  values: optional("Values for its chart, merged over slipway's own.", freeForm({ references: true })),
  install: optional("`false` when you run your own.", flag()),
};

/** What a chart that the `eks` section brings takes in its own block. */
export const eksChartFields = {
  values: optional("Values for its chart, merged over slipway's.", freeForm({ references: true })),
  install: optional("`false` makes only what it needs in AWS, for those who run their own.", flag()),
};

export const metricsServerSchema = section({
  chartVersion: optional(`Default: ${CHARTS.metricsServer.version}.`, chartVersion),
  ...builtInChartFields,
});

/** Helm's limit. */
const releaseName = dnsLabel({ max: 53 });

const fields = section({
  repository: optional("An `https://` or `oci://` repository. Left out for a local chart.", chartRepository),
  chart: required(
    "The chart's name in its repository, a whole `oci://` address, or a path that starts with `./`.",
    nameOrPath(),
  ),
  version: optional("The exact version. A local chart has none.", chartVersion),
  namespace: optional("Default: the platform's name.", dnsLabel()),
  values: optional("The chart's values.", freeForm({ references: true })),
  valuesFiles: optional("Files of values. Later ones win, and `values` wins over all.", list(filePath())),
  after: optional("Charts that must be ready first. The built-in ones always are.", list(releaseName)),
  timeout: optional("How long its hooks and its pods may take. Default: 10m.", duration({ min: 1, max: 86_400 })),
  bootstrap: optional("Install it once, and then leave it to manage itself.", flag()),
});

export type Chart = z.output<typeof fields>;

function normalChart(written: Chart, report: Report): Chart {
  const [, registry, name] =
    written.repository === undefined ? (/^(oci:\/\/[^\s@]+)\/([^/:]+)$/.exec(written.chart) ?? []) : [];
  const chart = name === undefined ? written : { ...written, repository: registry, chart: name };
  if (/^(\.\.?(\/|$)|\/)/.test(chart.chart)) {
    for (const key of ["repository", "version"] as const) {
      if (chart[key] !== undefined) report([key], `A local chart has no ${key}.`, "Remove it.");
    }
  } else if (chart.repository === undefined) {
    report(
      ["chart"],
      `Nothing says where the chart ${quoted(chart.chart)} comes from.`,
      "Add repository, or start a local path with ./.",
    );
  } else if (!/^\w[\w.-]*$/.test(chart.chart)) {
    report(
      ["chart"],
      `${quoted(chart.chart)} is not a chart's name.`,
      "Write the name alone, without a repository's alias.",
    );
  } else if (chart.version === undefined) {
    report([], "A chart from a repository needs its version.", "Add version, such as 1.2.3.");
  }
  return chart;
}

function checkOrder(charts: Record<string, Chart>, report: Report): void {
  const known = [...Object.keys(charts), ...Object.values(CHARTS).map(({ chart }) => chart)];
  const done = new Set<string>();
  const visit = (name: string, trail: readonly string[]): void => {
    if (done.has(name)) return;
    for (const [index, other] of (charts[name]?.after ?? []).entries()) {
      const path = [name, "after", index];
      const way = [...trail, name];
      if (!known.includes(other)) {
        const guess = nearest(other, known);
        report(
          path,
          `There is no chart ${quoted(other)}.`,
          guess ? `Did you mean ${guess}?` : "Name a key of `charts`.",
        );
      } else if (way.includes(other)) {
        report(
          path,
          `These charts wait for each other: ${[...way.slice(way.indexOf(other)), other].join(", ")}.`,
          "Remove one of the waits.",
        );
      } else visit(other, way);
    }
    done.add(name);
  };
  for (const name of Object.keys(charts)) visit(name, []);
}

export const chartsSchema = checked(mapOf(releaseName, converted(fields, normalChart)), checkOrder);
