import { type Api, checkIsNew, found, PROJECT, type Routes } from './api.ts';

export const FILESTORE_ADDRESS = '192.0.2.10';

export class Filestore implements Api {
  readonly name = 'file';
  readonly service = 'file.googleapis.com';
  /** By their full names. */
  readonly instances = new Map();
  readonly routes: Routes = {
    'GET v1/projects/[^/]+/locations/-/instances': () => ({ instances: [...this.instances.values()] }),
    'GET v1/(projects/[^/]+/locations/[^/]+/instances/[^/]+)': ({ parts: [name] }) =>
      found(this.instances.get(name), name),
    'POST v1/projects/[^/]+/locations/([^/]+)/instances': ({ parts: [location], query, body }) => {
      this.add(location, query.get('instanceId'), body);
      return this.operation(location);
    },
    'DELETE v1/(projects/[^/]+/locations/([^/]+)/instances/[^/]+)': ({ parts: [name, location] }) => {
      found(this.instances.get(name), name);
      this.instances.delete(name);
      return this.operation(location);
    },
    'GET v1/projects/[^/]+/locations/([^/]+)/operations/.+': ({ parts: [location] }) => this.operation(location),
  };

  add(location: string, id: string, instance) {
    const name = `projects/${PROJECT}/locations/${location}/instances/${id}`;
    checkIsNew(this.instances.get(name), name);
    const networks = instance.networks.map((network) => ({ ...network, ipAddresses: [FILESTORE_ADDRESS] }));
    this.instances.set(name, { ...instance, name, networks, state: 'READY' });
  }

  private operation(location: string) {
    return { name: `projects/${PROJECT}/locations/${location}/operations/operation-1`, done: true, response: {} };
  }
}
