import { type Api, checkIsNew, found, PROJECT, REGION, type Routes, ZONE } from './api.ts';

export const BASE = `https://www.googleapis.com/compute/v1/projects/${PROJECT}`;
const ZONES = [ZONE, `${REGION}-b`, 'europe-west4-a'];
const REGIONAL = '(routers|resourcePolicies)';
/** CPUs, and memory in GiB. */
const MACHINE_TYPES = {
  'e2-standard-4': [4, 16],
  'e2-standard-16': [16, 64],
  'n2-standard-32': [32, 128],
  'g2-standard-12': [12, 48],
  'g2-standard-24': [24, 96],
  'a3-highgpu-8g': [208, 1872],
  'ct5p-hightpu-4t': [208, 448],
  'tpu7x-standard-4t': [224, 960],
};

export class Compute implements Api {
  readonly name = 'compute';
  readonly prefix = 'compute/v1/';
  readonly service = 'compute.googleapis.com';
  readonly routers = new Map();
  readonly resourcePolicies = new Map();
  readonly reservations = new Map();
  readonly disks = new Map();
  readonly routes: Routes = {
    'GET projects/[^/]+/zones': () => ({
      items: ZONES.map((name) => ({ name, status: 'UP', selfLink: `${BASE}/zones/${name}` })),
    }),
    'GET projects/[^/]+/zones/([^/]+)/machineTypes': ({ parts: [zone] }) => ({
      items: Object.entries(MACHINE_TYPES).map(([name, [guestCpus, gibibytes]]) => ({
        name,
        zone,
        selfLink: `${BASE}/zones/${zone}/machineTypes/${name}`,
        guestCpus,
        memoryMb: gibibytes * 1024,
      })),
    }),
    'GET projects/[^/]+/global/networks': () => ({
      items: ['default', 'research'].map((name) => ({
        name,
        autoCreateSubnetworks: name === 'default',
        subnetworks: [`${BASE}/regions/${REGION}/subnetworks/${name}`],
        selfLink: `${BASE}/global/networks/${name}`,
      })),
    }),
    'GET projects/[^/]+/zones/[^/]+/reservations/([^/]+)': ({ parts: [name] }) =>
      found(this.reservations.get(name), name),
    'GET projects/[^/]+/aggregated/(routers|resourcePolicies|disks)': ({ parts: [kind] }) => ({
      items: { [kind === 'disks' ? `zones/${ZONE}` : `regions/${REGION}`]: { [kind]: [...this[kind].values()] } },
    }),
    [`POST projects/[^/]+/regions/([^/]+)/${REGIONAL}`]: ({ parts: [region, kind], body }) => {
      checkIsNew(this[kind].get(body.name), body.name);
      const selfLink = `${BASE}/regions/${region}/${kind}/${body.name}`;
      this[kind].set(body.name, { ...body, region: `${BASE}/regions/${region}`, selfLink });
      return this.operation('insert', selfLink);
    },
    [`GET projects/[^/]+/regions/[^/]+/${REGIONAL}/([^/]+)`]: ({ parts: [kind, name] }) =>
      found(this[kind].get(name), name),
    [`PATCH projects/[^/]+/regions/[^/]+/${REGIONAL}/([^/]+)`]: ({ parts: [kind, name], body }) =>
      this.operation('patch', Object.assign(found(this[kind].get(name), name), body).selfLink),
    [`DELETE projects/[^/]+/regions/[^/]+/${REGIONAL}/([^/]+)`]: ({ parts: [kind, name] }) => {
      const { selfLink } = found(this[kind].get(name), name);
      this[kind].delete(name);
      return this.operation('delete', selfLink);
    },
    '(?:GET|POST) projects/[^/]+/regions/[^/]+/operations/([^/]+)(?:/wait)?': ({ parts: [name] }) =>
      found(this.operations.get(name), name),
  };
  private readonly operations = new Map();

  constructor(more: Routes) {
    Object.assign(this.routes, more);
  }

  reserve(name: string, machineType: string, count: number): void {
    const specificReservation = { count: String(count), inUseCount: '0', instanceProperties: { machineType } };
    this.reservations.set(name, { name, status: 'READY', specificReservationRequired: true, specificReservation });
  }

  addDisk(name: string, labels: Record<string, string>): void {
    const zone = `${BASE}/zones/${ZONE}`;
    this.disks.set(name, { name, sizeGb: '10', zone, labels, selfLink: `${zone}/disks/${name}` });
  }

  private operation(operationType: string, targetLink: string) {
    const name = `operation-${this.operations.size}`;
    const region = `${BASE}/regions/${REGION}`;
    this.operations.set(name, {
      name,
      operationType,
      targetLink,
      region,
      status: 'DONE',
      selfLink: `${region}/operations/${name}`,
    });
    return this.operations.get(name);
  }
}
