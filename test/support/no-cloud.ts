// The machine may have a gcloud of its own, with someone's login. No test may reach it.

import { join } from 'node:path';

/** Holds a `gcloud` that only fails. It goes on the PATH before the system's folders. */
export const NO_CLOUD_FOLDER = join(import.meta.dir, 'no-cloud');

/** For commands that are given another PATH. */
export const QUIET_GCLOUD = {
  CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false',
  CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: 'true',
  CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: 'true',
};
