import * as z from 'zod';
import { OBJECT_NAME } from '../../../core/cluster-file/kubernetes-values.ts';
import { ACCESS_MODES, type Mounting } from '../../../core/storage.ts';
import {
  mountPointProblem,
  type NewVolume,
  pathProblem,
  type StorageApi,
  storageNameProblem,
} from '../../../protocol/storage-api.ts';
import { objectOf, type Schemas } from '../checked.ts';
import { flag, nothing, text } from './values.ts';

function textWithout(problemOf: (value: string) => string | undefined): z.ZodType<string> {
  return text.refine((value) => !problemOf(value), { error: ({ input }) => problemOf(String(input)) });
}

const name = textWithout(storageNameProblem);
const path = textWithout(pathProblem);
const objectName = z.string().regex(OBJECT_NAME, 'not the name of a Kubernetes object');

const mounting = objectOf<Mounting>({
  name,
  mountPoint: textWithout(mountPointProblem),
  readOnly: z.boolean(),
  autoMount: z.boolean(),
  onClient: z.boolean(),
});

const volume = objectOf<NewVolume>({
  size: z
    .string()
    .regex(/^\d{1,15}(\.\d{1,9})?[KMGTP]i$/, 'not a size such as 10Gi')
    .optional(),
  storageClass: objectName.optional(),
  accessMode: z.enum(ACCESS_MODES).optional(),
});

const source = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('claim'), claim: objectName }),
  z.object({ kind: z.literal('nfs'), server: z.string().regex(/^[\w:][\w.:-]{0,252}$/, 'not a host'), path }),
  z.object({ kind: z.literal('host-path'), path }),
]);

export const STORAGE_SCHEMAS: Schemas<StorageApi> = {
  listStorage: z.object({ all: flag }),
  createStorage: z.object({ mounting, volume }),
  attachStorage: z.object({ mounting, source }),
  detachStorage: z.object({ name }),
  deleteStorage: z.object({ name }),
  storageProgress: nothing,
};
