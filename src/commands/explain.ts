import { existsSync } from 'node:fs';
import { only } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { formatMermaid } from '../explain/mermaid.ts';
import { routesOf, type Route } from '../explain/routes.ts';
import { formatTree } from '../explain/tree.ts';
import { plain } from '../report/plain.ts';
import { rulePage } from '../report/rule-page.ts';
import { describeApplication } from '../report/sections.ts';
import type { Checked } from '../report/verdict.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import { reviewInput, statusOf } from './check.ts';
import type { ReviewOptions } from './options.ts';
import { hasColor, printAndPass, printVerdict, type ExitStatus } from './output.ts';
import { findNamed } from './setup.ts';

interface ExplainOptions extends Omit<ReviewOptions, 'format'> {
  format: 'tree' | 'text' | 'mermaid';
  only?: string[];
}

export async function explain(paths: string[], { format, ...options }: ExplainOptions): Promise<ExitStatus> {
  const word = only(paths);
  const rule = RULE_IDS.find((id) => id === word);
  if (rule) return printAndPass(rulePage(rule));
  if (word !== undefined && /^[a-z][a-z-]*$/.test(word) && !existsSync(word))
    throw new CannotRun(`${word} is no file, folder or rule. The rules are ${RULE_IDS.join(', ')}`);

  const verdict = await reviewInput(paths, options);
  const all = verdict.results.flatMap(({ inventory }) => inventory.objects);
  const ids = new Set((options.only ? findNamed(all, options.only) : all).map(({ id }) => id));
  const isShown = ({ object, targets }: Route): boolean =>
    ids.has(object.id) || targets.some((target) => ids.has(target.object.id));
  const treeOf = (result: Checked): string => {
    const name = describeApplication({ application: result.request.name, cluster: result.cluster });
    const heading = verdict.results.length > 1 ? `# ${plain(name)}\n` : '';
    const objects = result.inventory.objects.filter(({ id }) => ids.has(id));
    return heading + formatTree(routesOf(result).filter(isShown), objects, result, hasColor(process.stdout));
  };
  const { results, survey } = verdict;
  const text =
    format === 'mermaid' ? formatMermaid(results.flatMap(routesOf).filter(isShown)) : results.map(treeOf).join('\n');
  process.stdout.write(survey?.hide(text) ?? text);
  if (verdict.refused || verdict.unchecked.length > 0) await printVerdict(verdict, {}, process.stderr);
  return statusOf(verdict);
}
