// What the stand-ins for Google's APIs share.

export const PROJECT = 'lab-project';
export const PROJECT_NUMBER = '123456789012';
export const REGION = 'us-central1';
export const ZONE = 'us-central1-a';

export interface Call {
  /** The groups of the route's pattern. */
  parts: string[];
  query: URLSearchParams;
  body;
}

/** A method and a pattern for the path, such as `GET v1/projects/([^/]+)`, with what answers it. */
export type Routes = Record<string, (call: Call) => unknown>;

export interface Api {
  /** Its name in gcloud's `api_endpoint_overrides`. */
  name: string;
  /** What follows the host in that setting. */
  prefix?: string;
  /** It answers only while this service is enabled. */
  service?: string;
  routes: Routes;
}

const CODES = {
  INVALID_ARGUMENT: 400,
  FAILED_PRECONDITION: 400,
  PERMISSION_DENIED: 403,
  NOT_FOUND: 404,
  ALREADY_EXISTS: 409,
};

export class ApiError extends Error {
  constructor(
    readonly status: keyof typeof CODES,
    message: string,
  ) {
    super(message);
  }

  response(): Response {
    const { status, message } = this;
    const code = CODES[status];
    return Response.json({ error: { code, message, status, errors: [{ message }] } }, { status: code });
  }
}

export function found<Value>(value: Value | undefined, name: string): Value {
  if (value === undefined) throw new ApiError('NOT_FOUND', `The resource '${name}' was not found`);
  return value;
}

export function checkIsNew(existing: unknown, name: string): void {
  if (existing) throw new ApiError('ALREADY_EXISTS', `The resource '${name}' already exists`);
}
