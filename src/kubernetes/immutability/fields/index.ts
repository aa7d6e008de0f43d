import { WORKLOAD_KINDS } from '../../workloads/kinds.ts';
import { CONFIGURATION_FIELDS } from './configuration.ts';
import { OTHER_FIELDS } from './others.ts';
import type { ImmutableTable } from './row.ts';
import { SERVICE_FIELDS } from './services.ts';
import { STORAGE_FIELDS } from './storage.ts';

/** Beside workloads' selectors, which have a rule of their own. */
export const IMMUTABLE_FIELDS: ImmutableTable = [
  ...[...WORKLOAD_KINDS].flatMap(([type, kind]) => kind.immutableFields?.map((row) => ({ ...row, type })) ?? []),
  ...SERVICE_FIELDS,
  ...STORAGE_FIELDS,
  ...CONFIGURATION_FIELDS,
  ...OTHER_FIELDS,
];
