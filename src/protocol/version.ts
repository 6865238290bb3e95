/**
 * Raised by a release that adds to the calls. From one version to the next, calls and optional fields may only be
 * added: what a version sends or reads can go only once the version before has stopped needing it.
 */
export const PROTOCOL_VERSION = 1;

/** Why this side cannot talk to one of that version, if it cannot. Neighbouring versions understand each other. */
export function versionConflict(theirs: number, ours = PROTOCOL_VERSION): string | undefined {
  if (Math.abs(theirs - ours) <= 1) return undefined;
  const older = theirs < ours ? 'the other side' : 'this side';
  return `the other side speaks protocol ${theirs}, and this side ${ours}: upgrade sluice on ${older}`;
}
