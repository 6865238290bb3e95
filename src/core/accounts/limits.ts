// Throughout, an absent limit is no limit, and times are in minutes.

/** Amounts by resource name: `cpu`, `mem` (megabytes), `node`, `gres/gpu`. */
export type TresAmounts = Record<string, number>;

/** Limits on the sum over all jobs that fall under an association or a QOS. */
export interface GroupLimits {
  groupJobs?: number;
  groupAccruingJobs?: number;
  groupSubmittedJobs?: number;
  groupWall?: number;
  groupTres?: TresAmounts;
  groupTresMinutes?: TresAmounts;
  groupTresRunMinutes?: TresAmounts;
}

/** Limits on each single job. */
export interface JobLimits {
  maxWall?: number;
  maxTres?: TresAmounts;
  maxTresPerNode?: TresAmounts;
  maxTresMinutes?: TresAmounts;
  minPriorityThreshold?: number;
}

/** An association that leaves one of these out takes its parent's. */
export interface InheritedLimits extends JobLimits {
  maxJobs?: number;
  maxAccruingJobs?: number;
  maxSubmittedJobs?: number;
  priority?: number;
}

export interface AssociationLimits extends GroupLimits, InheritedLimits {}

export interface QosLimits extends GroupLimits, JobLimits {
  minTres?: TresAmounts;
  maxJobsPerUser?: number;
  maxAccruingJobsPerUser?: number;
  maxSubmittedJobsPerUser?: number;
  maxTresPerUser?: TresAmounts;
  maxJobsPerAccount?: number;
  maxAccruingJobsPerAccount?: number;
  maxSubmittedJobsPerAccount?: number;
  maxTresPerAccount?: TresAmounts;
}
