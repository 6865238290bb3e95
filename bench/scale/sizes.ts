import type { Row } from '../support/suite.ts';

export const SIZES = {
  elements: 1_000_000,
  pending: 100_000,
  finished: 1_000_000,
  work: 500,
  /** The runtime collects garbage each second until it has been idle for 30. */
  settle: 45,
  seconds: 15,
  gigabytes: 10,
  nodes: 5000,
  agents: 256,
  calls: 31,
};

/** Each makes a cluster of its own. */
export type ScaleRow = Row<undefined, typeof SIZES>;
