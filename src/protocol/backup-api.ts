/** Says what a backup is of. It is the first file in the archive. */
export interface BackupLabel {
  cluster: string;
  type: string;
  /** The text of the cluster's file. */
  clusterFile: string;
  version: string;
  time: number;
}

export interface RestoreOutcome {
  /** The jobs that were active in the backup. They may have run since, so they wait to be released. */
  held: number[];
}

/** For administrators, where the store is in a pod. A connection carries one transfer. */
export interface BackupApi {
  beginBackup(label: BackupLabel): void;
  /** The next part of the archive, in base 64. Nothing at its end. */
  readBackup(): string | undefined;
  /** Takes the next bytes of an archive. */
  sendRestore(params: { offset: number }): void;
  /** Leaves the backup for the next controller. This one ends at `awaitRestored`, or when the connection closes. */
  finishRestore(params: { size: number }): RestoreOutcome;
  /** Only a controller that has no restore ahead of it answers, so this is repeated until the next one is there. */
  awaitRestored(): void;
}
