import { outputOf } from './run-tool.ts';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  home: string;
  shell: string;
}

/** Through `getent`, which also knows the users of a directory service. */
function lookUp(database: 'passwd' | 'group', key: string | number): string[] | undefined {
  return outputOf(['getent', database, '--', String(key)])
    ?.trimEnd()
    .split(':');
}

export function findUser(nameOrUid: string | number): Account | undefined {
  const [name, , uid, gid, , home = '/', shell = ''] = lookUp('passwd', nameOrUid) ?? [];
  return name ? { name, uid: Number(uid), gid: Number(gid), home, shell: shell || '/bin/sh' } : undefined;
}

/** An id that has no name, as in many containers, serves as its own. */
export function currentUser(): { name: string; uid: number; group: string; gid: number } {
  const uid = process.getuid?.() ?? 0;
  const gid = process.getgid?.() ?? 0;
  return { name: findUser(uid)?.name ?? String(uid), uid, group: lookUp('group', gid)?.[0] ?? String(gid), gid };
}
