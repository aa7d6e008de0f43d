import { toReport } from './model.ts';
import { plainLines } from './plain.ts';
import type { Verdict } from './verdict.ts';

/** JSON leaves some control characters raw, and its escapes are the ones that `plain` writes. */
export function printJson(value: unknown): string {
  return `${plainLines(JSON.stringify(value, null, 2))}\n`;
}

export function formatJson(verdict: Verdict): string {
  return printJson(toReport(verdict));
}
