import { formatText } from './text.ts';
import type { Verdict } from './verdict.ts';
import type { Terminal } from './writer.ts';

type Format = (verdict: Verdict, terminal: Terminal) => string;

export const FORMATS = {
  text: () => Promise.resolve(formatText),
  json: async () => (await import('./json.ts')).formatJson,
  sarif: async () => (await import('./sarif.ts')).formatSarif,
  github: async () => (await import('./github.ts')).formatGithub,
  markdown: async () => (await import('./markdown.ts')).formatMarkdown,
} satisfies Record<string, () => Promise<Format>>;

export type FormatName = keyof typeof FORMATS;

export async function formatReport(name: FormatName, verdict: Verdict, terminal: Terminal = {}): Promise<string> {
  const format: Format = await FORMATS[name]();
  return format(verdict, terminal);
}
