/** States of Slurm that no job of sluice's is ever in. Tools ask for them all the same. */
export const FOREIGN_STATE_CODES = {
  CONFIGURING: 'CF',
  RESIZING: 'RS',
  RESV_DEL_HOLD: 'RD',
  REQUEUE_FED: 'RF',
  REQUEUE_HOLD: 'RH',
  REVOKED: 'RV',
  SIGNALING: 'SI',
  SPECIAL_EXIT: 'SE',
  STAGE_OUT: 'SO',
};

export function isForeignState(text: string): boolean {
  return Object.entries(FOREIGN_STATE_CODES).flat().includes(text.toUpperCase());
}
