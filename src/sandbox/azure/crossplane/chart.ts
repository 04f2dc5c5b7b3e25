import { CROSSPLANE_CHART as PIN } from "../../../catalog/crossplane.ts";
import type { StandInChart } from "../../controllers/charts/chart.ts";
import { type Component, EXTRA_OBJECTS, HELPERS, helm, value, workload } from "../../controllers/charts/templates.ts";

const VALUES = `replicas: 1
image: {repository: xpkg.crossplane.io/crossplane/crossplane, tag: ""}
provider:
  packages: []
  defaultActivations: ["*"]
`;

const ARGUMENTS = `
{{- define "arguments" }}
- core
- start
{{- include "flags" (dict "path" "" "values" (dict "activation" .Values.provider.defaultActivations "provider" .Values.provider.packages)) }}
{{- end }}
`;

export const CROSSPLANE_CHART: StandInChart = {
  name: PIN.chart,
  versions: [PIN.version],
  files(): Record<string, string> {
    const core: Component = {
      name: 'include "name" .',
      selector: 'dict "app" (include "name" .) "release" .Release.Name',
    };
    const container = {
      image: helm('print .Values.image.repository ":" (.Values.image.tag | default (print "v" .Chart.AppVersion))'),
      args: helm('include "arguments" . | fromYamlArray'),
    };
    return {
      "values.yaml": VALUES,
      "templates/_helpers.tpl": HELPERS + ARGUMENTS,
      "templates/core.yaml": workload(core, { values: "", spec: { replicas: value("replicas") }, container }),
      "templates/extra.yaml": EXTRA_OBJECTS,
    };
  },
};
