import { CLUSTER_API_FIELDS } from './immutable/cluster-api.ts';
import { CONFIGURATION_FIELDS } from './immutable/configuration.ts';
import { OTHER_FIELDS } from './immutable/others.ts';
import { POD_FIELDS } from './immutable/pods.ts';
import type { ImmutableField } from './immutable/row.ts';
import { SERVICE_FIELDS } from './immutable/services.ts';
import { STORAGE_FIELDS } from './immutable/storage.ts';
import { WORKLOAD_FIELDS } from './immutable/workloads.ts';

export type { ImmutableField, Update } from './immutable/row.ts';

/** Beside workloads' selectors, which have a rule of their own. */
export const IMMUTABLE_FIELDS: readonly ImmutableField[] = [
  ...WORKLOAD_FIELDS,
  ...POD_FIELDS,
  ...SERVICE_FIELDS,
  ...STORAGE_FIELDS,
  ...CONFIGURATION_FIELDS,
  ...OTHER_FIELDS,
  ...CLUSTER_API_FIELDS,
];
