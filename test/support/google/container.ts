import { type Api, ApiError, checkIsNew, found, PROJECT, type Routes } from './api.ts';

const LOCATION = 'v1/projects/[^/]+/locations/([^/]+)';
const VERSION = '1.34.1-gke.1000';

export class Container implements Api {
  readonly name = 'container';
  readonly service = 'container.googleapis.com';
  readonly clusters = new Map();
  /** The Kubernetes that every cluster is handed out as. */
  kubernetes = { endpoint: '127.0.0.1:1', masterAuth: { clusterCaCertificate: btoa('none') } };
  /** The next node pool ends in an error with this message. */
  nextPoolFailure?: string;
  /** New clusters stay in PROVISIONING until `finish` is called. */
  isSlow = false;
  readonly routes: Routes = {
    [`GET ${LOCATION}/serverConfig`]: () => ({ channels: [{ channel: 'REGULAR', validVersions: [VERSION] }] }),
    [`GET ${LOCATION}/clusters`]: () => ({ clusters: [...this.clusters.values()] }),
    [`GET ${LOCATION}/clusters/([^/]+)`]: ({ parts }) => this.cluster(parts),
    [`POST ${LOCATION}/clusters`]: ({ parts: [location], body: { cluster } }) => {
      const made = this.add(location, cluster);
      const operation = this.operation(made, 'CREATE_CLUSTER');
      if (this.isSlow) [made.status, operation.status] = ['PROVISIONING', 'RUNNING'];
      return operation;
    },
    [`PUT ${LOCATION}/clusters/([^/]+)`]: ({ parts, body: { update } }) => {
      const cluster = this.idle(parts);
      cluster.addonsConfig = { ...cluster.addonsConfig, ...update.desiredAddonsConfig };
      cluster.workloadIdentityConfig = update.desiredWorkloadIdentityConfig ?? cluster.workloadIdentityConfig;
      return this.operation(cluster, 'UPDATE_CLUSTER');
    },
    [`DELETE ${LOCATION}/clusters/([^/]+)`]: ({ parts }) => {
      const cluster = this.idle(parts);
      this.clusters.delete(cluster.name);
      return this.operation(cluster, 'DELETE_CLUSTER');
    },
    [`POST ${LOCATION}/clusters/([^/]+)/nodePools`]: ({ parts, body: { nodePool } }) => {
      const cluster = this.idle(parts);
      checkIsNew(
        cluster.nodePools.find(({ name }) => name === nodePool.name),
        nodePool.name,
      );
      if (nodePool.name.length >= 40)
        throw new ApiError('INVALID_ARGUMENT', 'Node_pool.name must be less than 40 characters.');
      const statusMessage = this.nextPoolFailure;
      this.nextPoolFailure = undefined;
      cluster.nodePools.push({
        ...nodePool,
        version: VERSION,
        status: statusMessage ? 'ERROR' : 'RUNNING',
        statusMessage,
      });
      return Object.assign(this.operation(cluster, 'CREATE_NODE_POOL'), { statusMessage });
    },
    [`GET ${LOCATION}/clusters/([^/]+)/nodePools/([^/]+)`]: ({ parts }) => this.pool(parts),
    [`PUT ${LOCATION}/clusters/([^/]+)/nodePools/([^/]+)`]: ({ parts, body }) => {
      this.pool(parts).config.workloadMetadataConfig = body.workloadMetadataConfig;
      return this.operation(this.idle(parts), 'UPGRADE_NODES');
    },
    [`DELETE ${LOCATION}/clusters/([^/]+)/nodePools/([^/]+)`]: ({ parts }) => {
      const [cluster, pool] = [this.idle(parts), this.pool(parts)];
      cluster.nodePools = cluster.nodePools.filter((other) => other !== pool);
      return this.operation(cluster, 'DELETE_NODE_POOL');
    },
    [`GET ${LOCATION}/operations/([^/]+)`]: ({ parts: [, name] }) => found(this.operations.get(name), name),
  };
  private readonly operations = new Map();

  add(location: string, cluster) {
    checkIsNew(this.clusters.get(cluster.name), cluster.name);
    const { locations, controlPlaneEndpointsConfig: endpoints } = cluster;
    // As in GKE, the first pool inherits the cluster's zones.
    const nodePools = cluster.nodePools.map((pool) => ({ locations, version: VERSION, status: 'RUNNING', ...pool }));
    const dnsEndpointConfig = { ...endpoints?.dnsEndpointConfig, endpoint: this.kubernetes.endpoint };
    this.clusters.set(cluster.name, {
      network: 'default',
      ...cluster,
      ...this.kubernetes,
      nodePools,
      location,
      zone: location,
      status: 'RUNNING',
      currentMasterVersion: VERSION,
      currentNodeVersion: VERSION,
      controlPlaneEndpointsConfig: { ...endpoints, dnsEndpointConfig },
      selfLink: `https://container.googleapis.com/v1/projects/${PROJECT}/locations/${location}/clusters/${cluster.name}`,
    });
    return this.clusters.get(cluster.name);
  }

  finish(): void {
    this.isSlow = false;
    for (const cluster of this.clusters.values()) cluster.status = 'RUNNING';
    for (const operation of this.operations.values()) operation.status = 'DONE';
  }

  private cluster([location, name]: string[]) {
    const cluster = this.clusters.get(name);
    return found(cluster?.location === location ? cluster : undefined, name);
  }

  private pool(parts: string[]) {
    return found(
      this.cluster(parts).nodePools.find(({ name }) => name === parts[2]),
      parts[2],
    );
  }

  private idle(parts: string[]) {
    const cluster = this.cluster(parts);
    if (cluster.status !== 'RUNNING')
      throw new ApiError('FAILED_PRECONDITION', 'Cluster is running incompatible operation.');
    return cluster;
  }

  private operation({ location, selfLink: targetLink }, operationType: string) {
    const name = `operation-${this.operations.size}`;
    const selfLink = targetLink.replace(/clusters\/.*/, `operations/${name}`);
    this.operations.set(name, { name, operationType, zone: location, targetLink, selfLink, status: 'DONE' });
    return this.operations.get(name);
  }
}
