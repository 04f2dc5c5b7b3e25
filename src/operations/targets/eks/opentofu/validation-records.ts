import type { State } from "../../../../drivers/opentofu/state.ts";
import type { EksModel } from "../../../../model/eks/model.ts";
import { renderDns } from "../../../../render/eks/dns.ts";
import { addressOf, type Block, block, nested, ref } from "../../../../render/hcl/tree.ts";

/**
 * ACM validates and renews every certificate for a name, in every region of an account, by the same CNAME record.
 * Another certificate may depend on one that slipway wrote, so it is removed from the state and never deleted.
 */
export function isValidationRecord(address: string): boolean {
  return /^aws_route53_record\.host_[\w-]+_validation$/.test(address);
}

/** `removed` blocks for the validation records that the Model no longer has. */
export function forgetValidationRecords(model: EksModel, state: State): Block[] {
  const wanted = renderDns(model).map(addressOf);
  return [...state.resources.keys()]
    .filter((address) => isValidationRecord(address) && !wanted.includes(address))
    .map((address) => block("removed", [], { from: ref(address), lifecycle: nested({ destroy: false }) }));
}
