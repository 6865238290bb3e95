import { configurationError } from '../errors.ts';
import type { Access } from './access.ts';
import { readCredentialFile, tokenFileSource } from './files.ts';

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The access that Kubernetes gives a pod through its service account. */
export function inClusterAccess(environment = process.env, folder = SERVICE_ACCOUNT_FOLDER): Access {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = environment;
  if (!host || !port) {
    throw configurationError('KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set: run this in a pod');
  }
  return {
    server: `https://${host.includes(':') ? `[${host}]` : host}:${port}`,
    context: 'in-cluster',
    namespace: readCredentialFile(`${folder}/namespace`).trim(),
    tls: { ca: readCredentialFile(`${folder}/ca.crt`), rejectUnauthorized: true },
    credentials: tokenFileSource(`${folder}/token`),
  };
}
