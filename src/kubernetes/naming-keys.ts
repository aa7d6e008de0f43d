import { NAME_KEY } from './labels.ts';

/** Keys under which people write an application's name. */
export const NAMING_KEYS: readonly string[] = [NAME_KEY, 'app', 'k8s-app', 'name', 'run', 'application'];
