import { text } from "./scalars.ts";
import { required, section } from "./structure.ts";

export const existingSchema = section({
  context: required("The cluster's kubeconfig context. slipway never defaults to the current context.", text()),
});
