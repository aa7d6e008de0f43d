import { InvalidArgumentError, Option, type Command } from 'commander';
import { SEVERITIES } from '../pipeline/run.ts';
import { RULE_IDS } from '../rules/catalogue.ts';
import type { Finding } from '../rules/rule.ts';
import { addExamples, addReportOptions } from './options.ts';
import { reportVerdict } from './output.ts';
import { addReviewOptions, runReview, type ReviewOptions } from './review.ts';

interface CheckOptions extends ReviewOptions {
  failOn?: string[];
}

function parseThreshold(value: string, earlier: string[] = []): string[] {
  const words = value.split(',');
  if (words.some((word) => ![...SEVERITIES, ...RULE_IDS].some((known) => known === word)))
    throw new InvalidArgumentError(`Expected ${SEVERITIES.join(', ')} or a rule id.`);
  return [...earlier, ...words];
}

async function check(paths: string[], options: CheckOptions): Promise<void> {
  const { failOn = [] } = options;
  const result = await runReview(paths, options);
  const mildest = SEVERITIES.findLastIndex((severity) => failOn.includes(severity));
  const fails = ({ rule, severity }: Finding): boolean =>
    SEVERITIES.indexOf(severity) <= mildest || failOn.includes(rule);
  await reportVerdict({ ...result, refused: result.refused || result.findings.some(fails) }, options, process.stdout);
}

export function defineCheck(program: Command): void {
  const command = program
    .command('check')
    .description('the same verdict for CI: a report on stdout, and no manifests')
    .argument('[path...]', 'files, and folders that are each an application (default: stdin)')
    .addOption(
      new Option(
        '--fail-on <threshold>',
        'fail on this severity and graver ones too (warning, fixed, note), or on a rule id (repeatable)',
      ).argParser(parseThreshold),
    );
  addReportOptions(addReviewOptions(command)).action(check);
  addExamples(
    command,
    'syncguard check apps/* --baseline-ref origin/main --format github',
    'syncguard check apps/shop --fail-on unfinished-fix',
    'helm template shop ./chart | syncguard check --format sarif --report syncguard.sarif',
  );
}
