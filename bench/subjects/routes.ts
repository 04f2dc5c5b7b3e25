import { CLI, Folder } from "../../test/support/folder.ts";
import { albIngress, nginxIngress, service } from "../../test/support/ingresses.ts";
import { type Figure, ratioFigure, sideBySide } from "../measure.ts";

/** Every route shares its host with all others, which is the worst case for rules that compare routes. */
const SHAPES = {
  "one ALB group": (name: string) => albIngress(`shop/${name}`, [`shop.test/${name} ${name}`]),
  "one nginx host": (name: string) => nginxIngress(`shop/${name}`, [`shop.test/${name} ${name}`]),
};

export async function measure(): Promise<Figure[]> {
  const folder = new Folder();
  const figures: Figure[] = [];
  try {
    for (const [shape, ingress] of Object.entries(SHAPES)) {
      const job = (count: number) => {
        const items = Array.from({ length: count }, (_, index) => [
          ingress(`app${index}`),
          service(`shop/app${index}`),
        ]).flat();
        folder.write(`${count}.json`, JSON.stringify({ apiVersion: "v1", kind: "List", items }, null, 1));
        return { argv: [process.execPath, CLI, "check", `${count}.json`, "--allow", "alb-quota"], cwd: folder.dir };
      };
      const { few, many } = await sideBySide({ few: job(500), many: job(5000) }, { rounds: 3 });
      figures.push(ratioFigure(`\`check\` of 5,000 routes in ${shape}`, many, "500 routes", few));
    }
    return figures;
  } finally {
    folder.remove();
  }
}
