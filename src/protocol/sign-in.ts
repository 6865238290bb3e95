import { createHash } from 'node:crypto';
import { SIGN_IN_PREFIX } from './installation.ts';

/** What Kubernetes vouches for. */
export interface SignIn {
  /** The Kubernetes user name. */
  user: string;
  admin: boolean;
}

/** The name of the ConfigMap that puts a token in force. */
export function signInName(token: string): string {
  return SIGN_IN_PREFIX + createHash('sha256').update(token).digest('hex').slice(0, 40);
}
