export { tracedToSpec } from "./facts/spec/objects.ts";
