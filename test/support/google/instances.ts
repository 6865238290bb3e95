// Compute Engine's VMs and firewall rules. No VM runs anything.

import { checkIsNew, found, PROJECT, type Routes, ZONE } from './api.ts';
import { BASE } from './compute.ts';

const ZONAL = 'projects/[^/]+/zones/([^/]+)';
const GLOBAL = 'projects/[^/]+/global';

function defaultRule(name: string, source: string, ports: string) {
  const allowed = [{ IPProtocol: 'tcp', ports: [ports] }];
  const [network, selfLink] = ['networks/default', `firewalls/${name}`].map((path) => `${BASE}/global/${path}`);
  return [name, { name, network, selfLink, direction: 'INGRESS', sourceRanges: [source], allowed }] as const;
}

export class Instances {
  readonly machines = new Map();
  readonly firewalls = new Map<string, object>([
    defaultRule('default-allow-ssh', '0.0.0.0/0', '22'),
    defaultRule('default-allow-internal', '10.128.0.0/9', '0-65535'),
  ]);
  /** By a VM's name, the error in which its creation ends. */
  readonly refusals = new Map<string, { code: string; message: string }>();
  /** The disks that went with their VMs. */
  readonly deletedDisks: string[] = [];
  /** What every VM publishes, as `TYPE BASE64`. */
  hostKey = '';
  /** VMs that have yet to publish it, and will have when they are next asked. */
  readonly booting = new Set<string>();
  /** Is called once a VM has been ordered, before gcloud hears of it. */
  onOrder?: (name: string) => void;
  readonly routes: Routes = {
    'GET projects/[^/]+': () => ({ name: PROJECT, commonInstanceMetadata: {}, selfLink: BASE }),
    [`GET ${ZONAL}`]: ({ parts: [name] }) => ({ name, status: 'UP', selfLink: `${BASE}/zones/${name}` }),
    [`GET ${ZONAL}/machineTypes/([^/]+)`]: ({ parts: [zone, name] }) => ({ name, zone }),
    'GET projects/debian-cloud/zones/[^/]+/imageFamilyViews/debian-12': () => ({
      image: { selfLink: `${BASE.replace(PROJECT, 'debian-cloud')}/global/images/debian-12-bookworm` },
    }),
    'GET projects/[^/]+/aggregated/instances': () => ({
      items: { [`zones/${ZONE}`]: { instances: [...this.machines.values()] } },
    }),
    [`GET ${ZONAL}/instances`]: ({ parts: [zone] }) => ({
      items: [...this.machines.values()].filter((machine) => machine.zone.endsWith(zone)),
    }),
    [`POST ${ZONAL}/instances`]: ({ parts: [zone], body }) => {
      checkIsNew(this.machines.get(body.name), body.name);
      const refusal = this.refusals.get(body.name);
      if (!refusal) this.add(body, zone);
      this.onOrder?.(body.name);
      return this.operation('insert', `zones/${zone}`, `instances/${body.name}`, refusal);
    },
    [`GET ${ZONAL}/instances/([^/]+)`]: ({ parts: [, name] }) => this.machine(name),
    [`GET ${ZONAL}/instances/([^/]+)/getGuestAttributes`]: ({ parts: [, name] }) => {
      const [key, value] = found(this.booting.delete(name) ? undefined : this.hostKey, 'hostkeys/').split(' ');
      return { queryPath: 'hostkeys/', queryValue: { items: [{ namespace: 'hostkeys', key, value }] } };
    },
    [`POST ${ZONAL}/instances/([^/]+)/start`]: ({ parts: [zone, name] }) => {
      const machine = this.machine(name);
      machine.status = 'RUNNING';
      machine.networkInterfaces[0].accessConfigs[0].natIP = `192.0.2.${++this.made}`;
      return this.operation('start', `zones/${zone}`, `instances/${name}`);
    },
    [`POST ${ZONAL}/instances/([^/]+)/setDiskAutoDelete`]: ({ parts: [zone, name], query }) => {
      const disk = this.machine(name).disks.find(({ deviceName }) => deviceName === query.get('deviceName'));
      disk.autoDelete = query.get('autoDelete').toLowerCase() === 'true';
      return this.operation('setDiskAutoDelete', `zones/${zone}`, `instances/${name}`);
    },
    [`DELETE ${ZONAL}/instances/([^/]+)`]: ({ parts: [zone, name] }) => {
      for (const disk of this.machine(name).disks) if (disk.autoDelete) this.deletedDisks.push(disk.deviceName);
      this.machines.delete(name);
      return this.operation('delete', `zones/${zone}`, `instances/${name}`);
    },
    [`GET ${GLOBAL}/firewalls`]: () => ({ items: [...this.firewalls.values()] }),
    [`POST ${GLOBAL}/firewalls`]: ({ body }) => {
      checkIsNew(this.firewalls.get(body.name), body.name);
      this.firewalls.set(body.name, { ...body, selfLink: `${BASE}/global/firewalls/${body.name}` });
      return this.operation('insert', 'global', `firewalls/${body.name}`);
    },
    [`GET ${GLOBAL}/firewalls/([^/]+)`]: ({ parts: [name] }) => found(this.firewalls.get(name), name),
    [`DELETE ${GLOBAL}/firewalls/([^/]+)`]: ({ parts: [name] }) => {
      found(this.firewalls.get(name), name);
      this.firewalls.delete(name);
      return this.operation('delete', 'global', `firewalls/${name}`);
    },
    '(?:GET|POST) projects/[^/]+/(?:zones/[^/]+|global)/operations/([^/]+)(?:/wait)?': ({ parts: [name] }) =>
      found(this.operations.get(name), name),
  };
  private readonly operations = new Map();
  private made = 0;

  /** Its external address is one that is set aside for documentation. */
  add(order, zoneName = ZONE): void {
    const number = ++this.made;
    const zone = `${BASE}/zones/${zoneName}`;
    const { name, disks = [], networkInterfaces = [] } = order;
    this.machines.set(name, {
      ...order,
      id: String(1000 + number),
      zone,
      status: 'RUNNING',
      selfLink: `${zone}/instances/${name}`,
      disks: disks.map(({ initializeParams, ...disk }) => ({
        ...disk,
        deviceName: name,
        source: `${zone}/disks/${name}`,
        diskSizeGb: initializeParams?.diskSizeGb,
      })),
      networkInterfaces: networkInterfaces.map((card) => ({
        ...card,
        networkIP: `10.128.0.${number}`,
        accessConfigs: card.accessConfigs?.map((access) => ({ ...access, natIP: `192.0.2.${number}` })),
      })),
    });
  }

  /** It loses its external address, and gets another when it starts. */
  stop(name: string): void {
    const machine = this.machine(name);
    machine.status = 'TERMINATED';
    machine.networkInterfaces[0].accessConfigs[0].natIP = undefined;
  }

  private machine(name: string) {
    return found(this.machines.get(name), name);
  }

  /** It is done by the time that anyone asks again. */
  private operation(operationType: string, scope: string, target: string, error?: object) {
    const name = `operation-${this.operations.size}`;
    const begun = {
      name,
      operationType,
      status: 'RUNNING',
      zone: scope === 'global' ? undefined : `${BASE}/${scope}`,
      targetLink: `${BASE}/${scope}/${target}`,
      selfLink: `${BASE}/${scope}/operations/${name}`,
    };
    this.operations.set(name, { ...begun, status: 'DONE', error: error && { errors: [error] } });
    return begun;
  }
}
