import type { Api, Routes } from './api.ts';

export const ACCOUNT = 'ada@example.com';
export const POSIX_USER = 'ada_example_com';

export class OsLogin implements Api {
  readonly name = 'oslogin';
  readonly service = 'oslogin.googleapis.com';
  /** The account's public keys. */
  readonly keys: string[] = [];
  readonly routes: Routes = {
    'GET v1/users/[^/]+/loginProfile': () => this.profile(),
    'POST v1/users/[^/]+:importSshPublicKey': ({ body }) => {
      this.keys.push(body.key);
      return { loginProfile: this.profile() };
    },
  };

  private profile() {
    const entries = this.keys.map((key, at) => [`print-${at}`, { key, fingerprint: `print-${at}` }]);
    const posixAccounts = [{ primary: true, username: POSIX_USER }];
    return { name: ACCOUNT, posixAccounts, sshPublicKeys: Object.fromEntries(entries) };
  }
}
