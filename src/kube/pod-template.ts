import type { Container } from './resources/container.ts';
import type { PodSpec, PodTemplate } from './resources/pod.ts';

type Fields = Record<string, unknown>;

/** Part of a pod template, as an administrator writes it. */
export interface PodTemplateOverlay {
  metadata?: PodTemplate['metadata'];
  spec?: Partial<Omit<PodSpec, 'containers' | 'initContainers'>> & {
    containers?: Partial<Container>[];
    initContainers?: Partial<Container>[];
  };
}

/** The field that identifies an item, for each list whose items are matched up. */
const LIST_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['env', 'name'],
  ['volumes', 'name'],
  ['volumeMounts', 'mountPath'],
  ['imagePullSecrets', 'name'],
]);

/** Their items have one source each, such as `value` or `valueFrom`, so a blend of two would be invalid. */
const REPLACED_ITEMS = new Set(['env', 'volumes']);

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function mergeLists(base: Fields[], overlay: Fields[], field: string): unknown[] {
  const key = LIST_KEYS.get(field);
  if (!key) return [...base, ...overlay];
  const merged = new Map(base.map((item) => [item[key], item]));
  for (const item of overlay) {
    const existing = merged.get(item[key]);
    merged.set(item[key], existing && !REPLACED_ITEMS.has(field) ? mergeFields(existing, item) : item);
  }
  return [...merged.values()];
}

function mergeValues(base: unknown, overlay: unknown, field: string): unknown {
  if (Array.isArray(base) && Array.isArray(overlay)) return mergeLists(base as Fields[], overlay as Fields[], field);
  return isFields(base) && isFields(overlay) ? mergeFields(base, overlay) : (overlay ?? base);
}

function mergeFields(base: object, overlay: object): Fields {
  const merged = new Map<string, unknown>(Object.entries(base));
  for (const [field, value] of Object.entries(overlay)) merged.set(field, mergeValues(merged.get(field), value, field));
  return Object.fromEntries(merged);
}

/**
 * Maps merge, and the overlay's values win. Containers, variables and volumes are matched by name and mounts by path.
 * Other lists are appended to: note that Kubernetes reads `nodeSelectorTerms` as alternatives.
 */
export function mergePodTemplate(base: PodTemplate, overlay: PodTemplateOverlay): PodTemplate {
  return structuredClone(mergeValues(base, overlay, 'template')) as PodTemplate;
}
