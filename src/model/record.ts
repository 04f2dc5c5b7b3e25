import * as z from "zod/mini";
import { SlipwayError } from "../diagnostics/error.ts";
import { MODEL_FORMAT } from "./model.ts";

type DeepRequired<T> = T extends object ? { [K in keyof T]-?: DeepRequired<T[K]> } : T;
/** Plain assignability lets a schema omit an optional field, which zod would then drop from every record it reads. */
type Matches<A, B> = [DeepRequired<A>, DeepRequired<B>] extends [DeepRequired<B>, DeepRequired<A>]
  ? unknown
  : "The schema and its type have different fields.";

/** `schemaOf<Model>()(schema)` compiles only if the two have the same fields at every depth, optional ones included. */
export function schemaOf<T>(): <S extends z.ZodMiniType<T>>(schema: S & Matches<z.output<S>, T>) => z.ZodMiniType<T> {
  return (schema) => schema;
}

/** Reads any target's stored Model. `where` names the record, and `fix` says what to do if it is damaged. */
export function parseRecord<T>(json: string, schema: z.ZodMiniType<T>, where: string, fix: string): T {
  const damaged = (why: string, cause: unknown): SlipwayError =>
    new SlipwayError(`The record of the last apply, ${where}, cannot be read: ${why}.`, { fix, cause });
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch (cause) {
    throw damaged("it is not JSON", cause);
  }
  const format = z.object({ format: z.number() }).safeParse(data).data?.format ?? MODEL_FORMAT;
  if (format > MODEL_FORMAT) {
    throw new SlipwayError(`This platform was last applied by a newer slipway, which records it in format ${format}.`, {
      fix: "Upgrade slipway.",
    });
  }
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  throw damaged(`${parsed.error.issues[0]?.path.join(".") || "its top level"} is missing or wrong`, parsed.error);
}
