import type { ErrorCode } from "@aws-sdk/client-eks";
import { AwsError } from "../call.ts";

export function invalid(message: string): AwsError {
  return new AwsError("InvalidParameterException", message);
}

export function invalidRequest(message: string): AwsError {
  return new AwsError("InvalidRequestException", message);
}

export function inUse(message: string): AwsError {
  return new AwsError("ResourceInUseException", message, 409);
}

export function notFound(message: string): AwsError {
  return new AwsError("ResourceNotFoundException", message, 404);
}

/** Fails an update or a creation with one of EKS's own error codes. */
export class EksFailure extends Error {
  readonly code: ErrorCode;
  readonly resourceIds: string[];

  constructor(code: ErrorCode, message: string, resourceIds: string[] = []) {
    super(message);
    this.code = code;
    this.resourceIds = resourceIds;
  }
}
