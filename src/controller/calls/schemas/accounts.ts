import * as z from 'zod';
import type { Account, AccountBook, AccountUser, Association, Qos, QosAccess } from '../../../core/accounts/book.ts';
import { objectOf } from '../checked.ts';
import { count, flag, text, texts } from './values.ts';

const limits = z.record(text, z.union([z.number(), z.record(text, z.number())]));

const association = objectOf<Association>({
  id: count,
  cluster: text,
  account: text,
  user: text.optional(),
  partition: text.optional(),
  parent: text.optional(),
  default: flag,
  share: z.union([z.number(), z.literal('parent')]),
  qos: objectOf<QosAccess>({ only: texts.optional(), added: texts.optional(), removed: texts.optional() }),
  defaultQos: text.optional(),
  limits,
});

const qos = objectOf<Qos>({
  id: count,
  name: text,
  description: text,
  priority: z.number(),
  flags: texts,
  preempts: texts,
  preemptModes: texts,
  graceTime: z.number(),
  preemptExemptTime: z.number().optional(),
  usageFactor: z.number(),
  usageThreshold: z.number().optional(),
  limitFactor: z.number().optional(),
  limits,
});

export const accountBook = objectOf<AccountBook>({
  format: z.literal(1),
  cluster: text,
  accounts: z.array(objectOf<Account>({ name: text, description: text, organization: text })),
  users: z.array(objectOf<AccountUser>({ name: text, adminLevel: z.enum(['None', 'Operator', 'Administrator']) })),
  associations: z.array(association),
  qos: z.array(qos),
  lastIds: z.object({ association: count, qos: count }),
});
