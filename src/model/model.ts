import type { AksModel } from "./aks/model.ts";
import type { EksModel } from "./eks/model.ts";

/** The spec's infrastructure with every default and lookup resolved. */
export type Model = EksModel | AksModel;

export const MODEL_FORMAT = 1;
