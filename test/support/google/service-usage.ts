import { type Api, PROJECT_NUMBER, type Routes } from './api.ts';

const DONE = { name: 'operations/acf.enable', done: true, response: {} };

export class ServiceUsage implements Api {
  readonly name = 'serviceusage';
  readonly enabled = new Set(
    ['compute', 'container', 'file', 'oslogin', 'storage'].map((api) => `${api}.googleapis.com`),
  );
  readonly routes: Routes = {
    'GET v1/projects/[^/]+/services': () => ({ services: [...this.enabled].map((name) => this.describe(name)) }),
    'GET v1/projects/[^/]+/services/([^/]+)': ({ parts: [name] }) => this.describe(name),
    'POST v1/projects/[^/]+/services/([^/]+):enable': ({ parts }) => this.enable(parts),
    'POST v1/projects/[^/]+/services:batchEnable': ({ body }) => this.enable(body.serviceIds),
    'GET v1/operations/.+': () => DONE,
  };

  private describe(name: string) {
    const state = this.enabled.has(name) ? 'ENABLED' : 'DISABLED';
    return { name: `projects/${PROJECT_NUMBER}/services/${name}`, config: { name }, state };
  }

  private enable(services: string[]) {
    for (const service of services) this.enabled.add(service);
    return DONE;
  }
}
