import { CLI, Folder } from "../../test/support/folder.ts";
import { type Figure, memoryFigure, ratioFigure, sideBySide } from "../measure.ts";

/** Each app has a Deployment, a Service, a PodDisruptionBudget, an HPA and a route; an ALB takes no more than 100 routes. */
function spec(count: number): string {
  const apps = Array.from({ length: count }, (_, index) => {
    const route = `{host: app${index}.example.com, path: /api, group: group${Math.floor(index / 50)}}`;
    return `  app${index}: {image: "ghcr.io/example/app:${index}", port: 8080, health: /healthz, autoscale: {max: 5}, routes: [${route}]}`;
  });
  return [
    "slipway: 1",
    "name: many",
    'kubernetes: "1.34"',
    "existing: {context: many}",
    "ingress: {alb: {}}",
    "apps:",
    ...apps,
  ].join("\n");
}

export async function measure(): Promise<Figure[]> {
  const folder = new Folder();
  const figures: Figure[] = [];
  try {
    for (const count of [1000, 10_000]) folder.write(`${count}.yaml`, spec(count));
    for (const command of ["check", "render"]) {
      const job = (count: number) => ({
        argv: [
          process.execPath,
          CLI,
          command,
          "-f",
          `${count}.yaml`,
          ...(command === "render" ? ["--out", `out-${count}`] : []),
        ],
        cwd: folder.dir,
      });
      const { few, many } = await sideBySide({ few: job(1000), many: job(10_000) }, { rounds: 3 });
      figures.push(ratioFigure(`\`${command}\` of 10,000 apps`, many, "1,000 apps", few));
      figures.push(memoryFigure(`\`${command}\` of 1,000 apps, memory`, few));
      figures.push(memoryFigure(`\`${command}\` of 10,000 apps, memory`, many));
    }
    return figures;
  } finally {
    folder.remove();
  }
}
