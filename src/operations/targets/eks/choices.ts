import type { EksModel } from "../../../model/eks/model.ts";
import type { Observed } from "../../../model/eks/observed.ts";

/** What an EKS plan is computed from. */
export interface Choices {
  previous: EksModel | undefined;
  observed: Observed;
  /** The spec, resolved. */
  model: EksModel;
}
