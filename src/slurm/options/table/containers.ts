import { honoured, type OptionGroup, refused } from '../option.ts';
import { commaList, flag, text } from '../values.ts';

export const WITHOUT_CONTAINERS =
  'tasks are not started in containers; call the container runtime from the command itself';
const NO_CONTAINERS = refused(WITHOUT_CONTAINERS);

/** The verbs' two, Slurm's own two, and then those of the Pyxis plugin. */
export const CONTAINER_OPTIONS = {
  image: { value: text('IMAGE'), use: honoured('sluice'), help: 'On Kubernetes, the image to run in' },
  storage: {
    value: { ...commaList, name: 'NAME', merge: (earlier: string[], later: string[]) => [...earlier, ...later] },
    use: honoured('sluice'),
    help: 'On Kubernetes, storage to mount besides that which every job has; may be repeated',
  },
  container: {
    value: text('BUNDLE'),
    use: NO_CONTAINERS,
    variables: ['SBATCH_CONTAINER', 'SALLOC_CONTAINER', 'SRUN_CONTAINER'],
    help: 'OCI bundle to run in',
  },
  'container-id': {
    value: text('ID'),
    use: NO_CONTAINERS,
    variables: ['SBATCH_CONTAINER_ID', 'SALLOC_CONTAINER_ID', 'SRUN_CONTAINER_ID'],
    help: 'Name of that OCI container',
  },
  'container-type': { since: '26.05', value: text('TYPE'), use: NO_CONTAINERS, help: 'Kind of that container' },
  'container-image': {
    value: text('IMAGE'),
    use: { ...NO_CONTAINERS, ...honoured('sbatch') },
    sharedVariable: 'PYXIS_CONTAINER_IMAGE',
    help: 'On Kubernetes, the image in which the whole script runs',
  },
  'container-mounts': { value: text('LIST'), use: NO_CONTAINERS, help: 'Paths to mount in the container' },
  'container-workdir': { value: text('PATH'), use: NO_CONTAINERS, help: 'Working directory in the container' },
  'container-name': {
    value: text('NAME'),
    use: NO_CONTAINERS,
    help: 'Keep the container for later steps under this name',
  },
  'container-env': { value: text('NAMES'), use: NO_CONTAINERS, help: "Variables whose values win over the image's" },
  'container-save': { value: text('PATH'), use: NO_CONTAINERS, help: "Write the container's file system to this file" },
  'container-unshare': { value: text('LIST'), use: NO_CONTAINERS, help: 'Namespaces not to share with the node' },
  'container-writable': { value: flag, use: NO_CONTAINERS, help: "Make the container's file system writable" },
  'container-readonly': { value: flag, use: NO_CONTAINERS, help: "Make the container's file system read-only" },
  'container-entrypoint': { value: flag, use: NO_CONTAINERS, help: "Run the image's entry point" },
  'no-container-entrypoint': { value: flag, use: NO_CONTAINERS, help: "Skip the image's entry point" },
  'container-entrypoint-log': { value: flag, use: NO_CONTAINERS, help: 'Show what the entry point prints' },
  'container-mount-home': { value: flag, use: NO_CONTAINERS, help: 'Mount the home directory' },
  'no-container-mount-home': { value: flag, use: NO_CONTAINERS, help: 'Leave the home directory out' },
  'container-remap-root': { value: flag, use: NO_CONTAINERS, help: 'Appear as root in the container' },
  'no-container-remap-root': { value: flag, use: NO_CONTAINERS, help: "Keep one's own user in the container" },
} satisfies OptionGroup;
