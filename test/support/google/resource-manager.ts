import { type Api, ApiError, PROJECT, PROJECT_NUMBER } from './api.ts';

export const resourceManager: Api = {
  name: 'cloudresourcemanager',
  routes: {
    'GET v1/projects/([^/]+)': ({ parts: [id] }) => {
      if (id !== PROJECT) throw new ApiError('PERMISSION_DENIED', 'The caller does not have permission');
      return { projectId: PROJECT, projectNumber: PROJECT_NUMBER, lifecycleState: 'ACTIVE' };
    },
  },
};
