import { type KubeObject, type Labels, namespaced } from '../resource.ts';

export interface Service extends KubeObject {
  spec: {
    selector?: Labels;
    /** `None` makes it headless. */
    clusterIP?: string;
    ports?: { port: number; name?: string; targetPort?: number | string; protocol?: 'TCP' | 'UDP' }[];
    publishNotReadyAddresses?: boolean;
  };
}

export const SERVICES = namespaced<Service>('v1', 'Service', 'services');
