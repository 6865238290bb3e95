import { type KubeObject, namespaced } from '../resource.ts';

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  /** In base64. */
  binaryData?: Record<string, string>;
  immutable?: boolean;
}

export const CONFIG_MAPS = namespaced<ConfigMap>('v1', 'ConfigMap', 'configmaps');
