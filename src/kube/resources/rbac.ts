import { clusterWide, type KubeObject, namespaced } from '../resource.ts';

export interface ServiceAccount extends KubeObject {
  automountServiceAccountToken?: boolean;
  imagePullSecrets?: { name: string }[];
}

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** A Role or a ClusterRole. */
export interface Role extends KubeObject {
  rules?: PolicyRule[];
}

export interface Subject {
  kind: 'User' | 'Group' | 'ServiceAccount';
  name: string;
  namespace?: string;
  apiGroup?: string;
}

/** A RoleBinding or a ClusterRoleBinding. */
export interface RoleBinding extends KubeObject {
  roleRef: { apiGroup: string; kind: 'Role' | 'ClusterRole'; name: string };
  subjects?: Subject[];
}

const RBAC = 'rbac.authorization.k8s.io/v1';

export const SERVICE_ACCOUNTS = namespaced<ServiceAccount>('v1', 'ServiceAccount', 'serviceaccounts');
export const ROLES = namespaced<Role>(RBAC, 'Role', 'roles');
export const ROLE_BINDINGS = namespaced<RoleBinding>(RBAC, 'RoleBinding', 'rolebindings');
export const CLUSTER_ROLES = clusterWide<Role>(RBAC, 'ClusterRole', 'clusterroles');
export const CLUSTER_ROLE_BINDINGS = clusterWide<RoleBinding>(RBAC, 'ClusterRoleBinding', 'clusterrolebindings');
