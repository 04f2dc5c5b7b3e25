import type { ObjectHead } from "../kubernetes/objects.ts";
import { albDialect } from "./alb/dialect.ts";
import type { Kind, RouteDialect } from "./dialect.ts";
import { nginxDialect } from "./nginx/dialect.ts";
import { isService, serviceDialect } from "./service/dialect.ts";

/** An object belongs to the first dialect that reads it. */
export const DIALECTS: readonly RouteDialect[] = [albDialect, nginxDialect, serviceDialect];

export const ROUTE_KINDS: readonly Kind[] = [...new Set(DIALECTS.flatMap(({ kinds }) => kinds))];
export const CLASS_KINDS: readonly Kind[] = [...new Set(DIALECTS.flatMap(({ classKinds }) => classKinds))];

/** Whether traffic enters the cluster through the object. */
export function isExposed(object: ObjectHead): boolean {
  return DIALECTS.some((dialect) => dialect.exposes(object));
}

/** Whether the object only directs traffic to Services, and so is deleted before them. */
export function routesToServices(object: ObjectHead): boolean {
  return isExposed(object) && !isService(object);
}
