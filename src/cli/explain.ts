import { existsSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { only } from '../collections.ts';
import { CannotRun } from '../errors.ts';
import { rulePage } from '../report/rule-page.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import { addExamples, repeatable } from './options.ts';
import { hasColor, reportVerdict } from './output.ts';
import { findNamed } from './request.ts';
import { addReviewOptions, runReview, type ReviewOptions } from './review.ts';

interface ExplainOptions extends Omit<ReviewOptions, 'format'> {
  format: 'tree' | 'text' | 'mermaid';
  only?: string[];
}

async function explain(paths: string[], { format, ...options }: ExplainOptions): Promise<void> {
  const word = only(paths);
  const rule = RULE_IDS.find((id) => id === word);
  if (rule) return void process.stdout.write(rulePage(rule));
  if (word !== undefined && /^[a-z][a-z-]*$/.test(word) && !existsSync(word))
    throw new CannotRun(`${word} is no file, folder or rule. The rules are ${RULE_IDS.join(', ')}`);

  const [{ routesOf }, { formatTree }, { formatMermaid }] = await Promise.all([
    import('../explain/routes.ts'),
    import('../explain/tree.ts'),
    import('../explain/mermaid.ts'),
  ]);
  const result = await runReview(paths, options);
  const objects = options.only ? findNamed(result.after.objects, options.only) : result.after.objects;
  const ids = new Set(objects.map(({ id }) => id));
  const routes = routesOf(result).filter(
    ({ object, targets }) => ids.has(object.id) || targets.some((target) => ids.has(target.object.id)),
  );
  process.stdout.write(
    format === 'mermaid' ? formatMermaid(routes) : formatTree(routes, objects, result, hasColor(process.stdout)),
  );
  if (result.refused) await reportVerdict(result);
}

export function defineExplain(program: Command): void {
  const command = program
    .command('explain')
    .description("show which pods each selector reaches and where each metadata key ends up, or print a rule's page")
    .argument('[path-or-rule...]', 'files and folders (default: stdin), or one rule id')
    .addOption(new Option('--format <name>', 'text is the tree').choices(['tree', 'text', 'mermaid']).default('tree'))
    .addOption(repeatable('--only <Kind/name>', 'just this object, and the selectors that reach it'));
  addReviewOptions(command).action(explain);
  addExamples(
    command,
    'kustomize build . | syncguard explain',
    'syncguard explain apps/shop --format mermaid',
    'syncguard explain wide-selector',
  );
}
