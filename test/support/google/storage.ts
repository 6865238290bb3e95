import { type Api, found, type Routes } from './api.ts';

export class Storage implements Api {
  readonly name = 'storage';
  readonly prefix = 'storage/v1/';
  /** Each bucket's IAM policy. */
  readonly buckets = new Map<string, { bindings: { role: string; members: string[] }[] }>();
  readonly routes: Routes = {
    'GET b/([^/]+)': ({ parts: [name] }) =>
      found(this.buckets.get(name), name) && { kind: 'storage#bucket', name, location: 'US' },
    'GET b/([^/]+)/iam': ({ parts: [name] }) => ({ ...found(this.buckets.get(name), name), etag: 'CAE=' }),
    'PUT b/([^/]+)/iam': ({ parts: [name], body }) => Object.assign(found(this.buckets.get(name), name), body),
  };
}
