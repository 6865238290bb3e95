import type { EndCause } from '../../protocol/agent-api.ts';

/** About as long as Kubernetes takes to say that a container has died, and why. */
const EXPLANATION_PATIENCE_MS = 3000;

export function isEviction(cause: EndCause): boolean {
  return cause === 'preempted' || cause === 'nodeFailure';
}

/**
 * The loss of one of a run's pods. From inside, preemption, a kill for lack of memory and a failed node look alike,
 * and the first cause that the controller records is final. So it gets a moment to name the true one.
 */
export class Eviction {
  cause: EndCause = 'nodeFailure';
  isExplained = false;
  private readonly timer = setTimeout(() => this.explain(this.cause), EXPLANATION_PATIENCE_MS);

  constructor(private readonly explained: () => void) {}

  explain(cause: EndCause): void {
    clearTimeout(this.timer);
    this.cause = cause;
    this.isExplained = true;
    this.explained();
  }
}
