import * as z from 'zod';
import type { ShellApi } from '../../../protocol/shell-api.ts';
import type { Schemas } from '../checked.ts';
import { flag, nothing } from './values.ts';

const image = z.string().regex(/^[^\s\p{Cc}]{1,1024}$/u, 'not the name of an image');

export const SHELL_SCHEMAS: Schemas<ShellApi> = {
  startShell: z.object({ image: image.optional(), asItIs: flag }),
  stopShell: nothing,
  shellProgress: nothing,
};
