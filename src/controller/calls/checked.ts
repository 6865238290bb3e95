// Whoever can connect can send anything, so a call's parameters are checked before its handler sees them.

import * as z from 'zod';
import type { CallArguments, Handlers } from '../../protocol/channel.ts';

/** A schema for each call of an API. */
export type Schemas<Api> = { [Name in keyof Api]: z.ZodType<CallArguments<Api[Name]>[0]> };

/** The compiler insists on every field of the type, since one that the schema lacks would be dropped in silence. */
export type Fields<Value> = { [Key in keyof Required<Value>]: z.ZodType<Value[Key]> };

type AnyHandler = (params: unknown, bytes: Uint8Array) => unknown;

/** Unknown keys are dropped. */
export function objectOf<Value>(fields: Fields<Value>): z.ZodType<Value> & z.core.$ZodTypeDiscriminable {
  return z.object(fields) as z.ZodType as z.ZodType<Value> & z.core.$ZodTypeDiscriminable;
}

function parse(call: string, schema: z.ZodType, params: unknown): unknown {
  // Code that zod generates is slow to load, at the first call and again after each idle spell, and saves nothing.
  const { data, error } = schema.safeParse(params, { jitless: true });
  const [issue] = error?.issues ?? [];
  if (!issue) return data;
  throw new Error(`invalid request: ${[call, ...issue.path.map(String)].join('.')}: ${issue.message}`);
}

export function checked<Api>(schemas: Schemas<Api>, handlers: Handlers<Api>): Handlers<Api> {
  const pairs = Object.entries<z.ZodType>(schemas).map(([call, schema]): [string, AnyHandler] => [
    call,
    (params, bytes) => (handlers[call as keyof Api] as AnyHandler)(parse(call, schema, params), bytes),
  ]);
  return Object.fromEntries(pairs) as Handlers<Api>;
}
