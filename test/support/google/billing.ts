import type { Api, Routes } from './api.ts';

export class Billing implements Api {
  readonly name = 'cloudbilling';
  isLinked = true;
  readonly routes: Routes = {
    'GET v1/projects/([^/]+)/billingInfo': ({ parts: [projectId] }) => ({ projectId, billingEnabled: this.isLinked }),
  };
}
