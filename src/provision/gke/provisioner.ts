// Once it exists, a GKE cluster is managed as any Kubernetes cluster. create.ts, attach.ts and delete.ts do the rest.

import { existsSync } from 'node:fs';
import { readLink } from '../../clusters/kubernetes/link.ts';
import { CommandError } from '../../slurm/errors.ts';
import { provisioner as kubernetes } from '../kubernetes/provisioner.ts';
import type { Provisioner } from '../provisioner.ts';

/** Why a cluster on the user's list cannot be asked, if its creation never got as far as that. */
function whyUnfinished(name: string): string | undefined {
  if (readLink(name)?.kubeconfig?.some((file) => existsSync(file))) return undefined;
  return `cluster ${name} is unfinished, and may be billed: repeat its "sluice cluster create", or run "sluice cluster delete --cluster ${name}"`;
}

export const provisioner: Provisioner = {
  ...kubernetes,

  async inspect(name) {
    const reason = whyUnfinished(name);
    if (reason) throw new CommandError(reason);
    return kubernetes.inspect(name);
  },

  async summarize(name) {
    const error = whyUnfinished(name);
    return error ? { state: 'unreachable', error } : kubernetes.summarize(name);
  },
};
