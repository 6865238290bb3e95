// The accounting database, stored as one JSON document.
//
// - Records are in lists and refer to each other by name, so no name is ever an object's key.
// - Each cluster's associations form a tree under its `root` account. Users' associations are the leaves.
// - Only what was set is stored. What an association inherits is worked out when it is read.
// - A new field must be optional. Any other change needs a new `format`.

import { type AssociationLimits, inheritedPart, mergeLimits, type QosLimits } from './limits.ts';

export const ROOT_ACCOUNT = 'root';
export const NORMAL_QOS = 'normal';

export interface Account {
  name: string;
  description: string;
  organization: string;
}

export type AdminLevel = 'None' | 'Operator' | 'Administrator';

export interface AccountUser {
  name: string;
  adminLevel: AdminLevel;
}

/** What tells one association from another. */
export interface AssociationKey {
  cluster: string;
  account: string;
  /** Absent on the account's own association. */
  user?: string;
  partition?: string;
}

/** The QOS that an association may use: its own list or else its parent's, and then the differences. */
export interface QosAccess {
  only?: string[];
  added?: string[];
  removed?: string[];
}

export interface Association extends AssociationKey {
  id: number;
  /** The account above. Set on every account's own association but the root's. */
  parent?: string;
  /** Its account is the user's default on its cluster. */
  default?: boolean;
  share: number | 'parent';
  qos: QosAccess;
  defaultQos?: string;
  limits: AssociationLimits;
}

export interface Qos {
  id: number;
  name: string;
  description: string;
  priority: number;
  flags: string[];
  /** The QOS whose jobs it may preempt. */
  preempts: string[];
  /** Empty for the cluster's own mode. */
  preemptModes: string[];
  /** These two are in seconds. */
  graceTime: number;
  preemptExemptTime?: number;
  usageFactor: number;
  usageThreshold?: number;
  limitFactor?: number;
  limits: QosLimits;
}

export interface AccountBook {
  format: 1;
  /** The cluster that keeps this book. Other clusters may be listed in it too, by their root associations. */
  cluster: string;
  accounts: Account[];
  users: AccountUser[];
  associations: Association[];
  qos: Qos[];
  /** Ids are never used twice. */
  lastIds: { association: number; qos: number };
}

export function newQos(id: number, name: string, description: string): Qos {
  return {
    id,
    name,
    description,
    priority: 0,
    flags: [],
    preempts: [],
    preemptModes: [],
    graceTime: 0,
    usageFactor: 1,
    limits: {},
  };
}

/** A fresh database, in which the cluster's owner has the place that Slurm gives to the user root. */
export function newAccountBook(cluster: string, owner: string): AccountBook {
  return {
    format: 1,
    cluster,
    accounts: [{ name: ROOT_ACCOUNT, description: 'default root account', organization: ROOT_ACCOUNT }],
    users: [{ name: owner, adminLevel: 'Administrator' }],
    associations: [
      { id: 1, cluster, account: ROOT_ACCOUNT, share: 1, qos: { only: [NORMAL_QOS] }, limits: {} },
      { id: 2, cluster, account: ROOT_ACCOUNT, user: owner, default: true, share: 1, qos: {}, limits: {} },
    ],
    qos: [newQos(1, NORMAL_QOS, 'Normal QOS default')],
    lastIds: { association: 2, qos: 1 },
  };
}

export function findAssociation(book: AccountBook, key: AssociationKey): Association | undefined {
  return book.associations.find(
    ({ cluster, account, user, partition }) =>
      cluster === key.cluster && account === key.account && user === key.user && partition === key.partition,
  );
}

/** The association itself, then each one above it, up to the root. */
export function lineage(book: AccountBook, association: Association): Association[] {
  const account = association.user === undefined ? association.parent : association.account;
  const above = account === undefined ? undefined : findAssociation(book, { cluster: association.cluster, account });
  return above ? [association, ...lineage(book, above)] : [association];
}

/** Its own limits and those that it inherits. The group limits of the associations above it apply as well. */
export function effectiveLimits(book: AccountBook, association: Association): AssociationLimits {
  const inherited = lineage(book, association).map(({ limits }) => inheritedPart(limits));
  return mergeLimits(...inherited.toReversed(), association.limits);
}

export function allowedQos(book: AccountBook, association: Association): string[] {
  const names = lineage(book, association).reduceRight<string[]>(
    (inherited, { qos }) => [...(qos.only ?? inherited), ...(qos.added ?? [])].filter((n) => !qos.removed?.includes(n)),
    [],
  );
  return [...new Set(names)].toSorted();
}

export function inheritedDefaultQos(book: AccountBook, association: Association): string | undefined {
  return lineage(book, association).find((each) => each.defaultQos !== undefined)?.defaultQos;
}

export function defaultAccount(book: AccountBook, user: string, cluster: string = book.cluster): string | undefined {
  return book.associations.find((each) => each.default && each.user === user && each.cluster === cluster)?.account;
}

/** The QOS of a job that names none: its association's default, else the only one allowed, else `normal`. */
export function defaultQos(book: AccountBook, user: string, account: string | undefined): string {
  const association = account ? findAssociation(book, { cluster: book.cluster, account, user }) : undefined;
  if (!association) return NORMAL_QOS;
  const [first, ...others] = allowedQos(book, association);
  return inheritedDefaultQos(book, association) ?? (others.length === 0 ? first : undefined) ?? NORMAL_QOS;
}

export function hasQos(book: AccountBook, name: string): boolean {
  return book.qos.some((qos) => qos.name === name.toLowerCase());
}
