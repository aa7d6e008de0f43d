import type { Result } from '../pipeline/run.ts';
import { toReport } from './model.ts';
import { plain } from './plain.ts';

/** JSON leaves some control characters raw, and its escapes are the ones that `plain` writes. */
export function printJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2).split('\n').map(plain).join('\n')}\n`;
}

export function formatJson(result: Result): string {
  return printJson(toReport(result));
}
