/** On everything that a platform owns, with its name. */
export const PLATFORM_TAG = "slipway.dev/platform";

/** On each resource, with its Terraform address, so that one that was created but never recorded can be imported. */
export const ADDRESS_TAG = "slipway.dev/address";
