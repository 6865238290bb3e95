import { type KubeObject, namespaced } from '../resource.ts';

export interface Event extends KubeObject {
  involvedObject: { kind?: string; name?: string; namespace?: string; uid?: string };
  type?: 'Normal' | 'Warning';
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

export const EVENTS = namespaced<Event>('v1', 'Event', 'events');
