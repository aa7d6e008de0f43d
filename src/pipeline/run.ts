import { Baseline, type Snapshot } from '../baseline/baseline.ts';
import type { Settings } from '../config/settings.ts';
import type { Inventory } from '../kubernetes/inventory.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import type { Place } from '../manifests/field.ts';
import type { Path } from '../manifests/value.ts';
import { isWaived } from '../rules/annotations.ts';
import { ruleInfo } from '../rules/catalogue.ts';
import { CHECKS } from '../rules/index.ts';
import type { Finding, Severity } from '../rules/rule.ts';
import { applyPlan, printDocuments, type EditedDocuments } from './apply.ts';
import { findDuplicates } from './duplicates.ts';
import type { Input } from './input.ts';
import { planEdits, type Plan } from './plan.ts';
import { verifyReach } from './verify.ts';

export interface Request {
  input: Input;
  settings: Settings;
  /** Absent when nothing says what is deployed. */
  deployed?: Snapshot;
  neighbors?: readonly KubeObject[];
  /** Set by hosts, where nobody reads a warning: how to give a baseline there. A rewrite without one is then refused. */
  baselineAdvice?: string;
  /** The input is an earlier run's output, and is only checked. */
  asWritten?: boolean;
  /** For reports: where in the user's own files a field of an object is written. */
  findSource?: (object: KubeObject, path: Path) => Place | undefined;
}

export interface Result {
  request: Request;
  /** Gravest first, then in the input's order. */
  findings: readonly Finding[];
  refused: boolean;
  /** The manifests to apply. Never shown on a refusal. */
  output: string;
  plan: Plan;
  edited: EditedDocuments;
  /** The output, indexed. */
  after: Inventory;
  baseline?: Baseline;
}

/** Gravest first. */
export const SEVERITIES: readonly Severity[] = ['error', 'warning', 'fixed', 'note'];

function withoutBaseline({ baselineAdvice }: Request, plan: Plan): Finding {
  const rule = 'no-baseline';
  if (plan.edits.length === 0)
    return { rule, severity: 'note', message: 'No baseline was given, so nothing was compared with what is deployed.' };
  if (baselineAdvice !== undefined) {
    const first = plan.findings.find(({ severity }) => severity === 'fixed');
    return {
      rule,
      severity: 'error',
      object: first?.object ?? plan.edits[0]?.object,
      message: `It needs a rewrite${first ? ` (${first.rule})` : ''}, but there is no baseline to say whether it is deployed.`,
      remedy: baselineAdvice,
    };
  }
  return {
    rule,
    severity: 'warning',
    message:
      'No baseline was given, so everything was treated as new. If any of it is deployed, applying this output fails half-way.',
    remedy: 'Say what is deployed with --live or --baseline FILE, or that nothing is with --first-install.',
  };
}

/** Drops what is waived, applies the configured severities, and sorts. */
function settle(findings: readonly Finding[], settings: Settings, objects: readonly KubeObject[]): Finding[] {
  const position = new Map(objects.map(({ origin }, index) => [origin, index]));
  const order = ({ object }: Finding): number => (object && position.get(object.origin)) ?? objects.length;
  return findings
    .filter(({ object, rule, severity }) => severity === 'fixed' || !isWaived(object, rule, settings))
    .map((each) => {
      const configured = settings.severities[each.rule];
      const isAdjustable =
        each.severity === 'error' || each.severity === 'warning' || each.severity === ruleInfo(each.rule).severity;
      return configured && configured !== 'off' && isAdjustable ? { ...each, severity: configured } : each;
    })
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || order(a) - order(b));
}

function refuses({ severity }: Finding): boolean {
  return severity === 'error';
}

/** For what a command finds beside the rules. */
export function withFindings(result: Result, more: readonly Finding[]): Result {
  const findings = settle([...result.findings, ...more], result.request.settings, result.request.input.objects);
  return { ...result, findings, refused: findings.some(refuses) };
}

/** The one pipeline: index, rules, apply, verify, gate. It does no I/O. */
export function runPipeline(request: Request): Result {
  const { input, settings, deployed, neighbors = [] } = request;
  const baseline = deployed && new Baseline(deployed, input.objects, settings.locations);
  const plan = planEdits(input.objects, neighbors, { baseline, settings }, request.asWritten);
  const edited = applyPlan(input, plan.objects);
  const after = edited.size === 0 ? plan.before : plan.after;
  if (edited.size > 0) verifyReach(plan, after);
  const checked = CHECKS.flatMap((check) => check({ inventory: after, input: plan.before, baseline, settings }));
  const all = [
    ...findDuplicates(input, plan.before),
    ...plan.findings,
    ...checked,
    ...(baseline ? [] : [withoutBaseline(request, plan)]),
  ];
  const findings = settle(all, settings, input.objects);

  return {
    request,
    findings,
    refused: findings.some(refuses),
    output: printDocuments(input, edited),
    plan,
    edited,
    after,
    baseline,
  };
}
