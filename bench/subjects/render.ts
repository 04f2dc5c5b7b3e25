import { CLI, example, Folder } from "../../test/support/folder.ts";
import { type Figure, memoryFigure, ratioFigure, sideBySide } from "../measure.ts";

export async function measure(): Promise<Figure[]> {
  const folder = new Folder();
  const figures: Figure[] = [];
  try {
    for (const [name, file] of [
      ["the shop", "1-alb-shop.yaml"],
      ["the full EKS example", "2-eks-full.yaml"],
    ]) {
      folder.write("slipway.yaml", example(file));
      const { node, render } = await sideBySide(
        {
          node: { argv: [process.execPath, "-e", "0"] },
          render: { argv: [process.execPath, CLI, "render", "--out", file], cwd: folder.dir },
        },
        { rounds: 15 },
      );
      figures.push(ratioFigure(`\`render\` of ${name}`, render, "`node -e 0`", node));
      figures.push(memoryFigure(`\`render\` of ${name}, memory`, render));
    }
    return figures;
  } finally {
    folder.remove();
  }
}
