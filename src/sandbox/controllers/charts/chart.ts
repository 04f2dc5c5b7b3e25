/** A small chart that takes a real chart's name and reads the values that the sandbox acts on. */
export interface StandInChart {
  name: string;
  /** Every version that the catalog knows. */
  versions: readonly string[];
  /** Default: the chart's version. */
  appVersion?(version: string): string;
  /** By path: `values.yaml`, `templates/…`, `crds/…`. The mirror adds `Chart.yaml`. */
  files(version: string): Record<string, string>;
}
