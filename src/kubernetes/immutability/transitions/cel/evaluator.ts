import { EvaluationError, Optional, type Environment, type ParseResult } from '@marcbachmann/cel-js';
import { cached } from '../../../../collections.ts';
import type { Maybe } from '../../fields/row.ts';
import type { Budget } from '../budget.ts';
import type { Site } from '../sites.ts';
import { newEnvironment } from './environment.ts';
import { lower, readsOf, type Read } from './lower.ts';
import { toCel } from './values.ts';

/** The server rejects an update on `fails`, and on `misses`: the rule reads a field that is not there. */
export type Outcome = 'holds' | 'fails' | 'misses' | 'hidden' | 'unsupported' | 'too-costly';

const MISSING = ['no_such_key', 'index_out_of_bounds', 'optional_value_missing'];

interface Program {
  /** Absent if it does not parse. */
  reads?: Read[];
  run?: ParseResult;
}

/** Making one loads the CEL library. */
export class Evaluator {
  private readonly programs = new Map<string, Program>();
  private readonly plain: Environment;
  private readonly optional: Environment;

  constructor(private readonly budget: Budget) {
    const base = newEnvironment(budget.spend);
    this.plain = base.clone().registerVariable('oldSelf', 'dyn');
    this.optional = base.clone().registerVariable('oldSelf', 'optional<dyn>');
  }

  reads({ rule }: Site): Read[] | undefined {
    return this.compile(rule.rule, rule.optionalOldSelf).reads;
  }

  outcome(site: Site): Outcome {
    const result = this.evaluate(site.rule.rule, site.rule.optionalOldSelf, site);
    if ('failure' in result) return result.failure;
    return result.value === true ? 'holds' : result.value === false ? 'fails' : 'unsupported';
  }

  /** What its `messageExpression` gives. */
  message(site: Site): string | undefined {
    const { messageExpression } = site.rule;
    const result = messageExpression === undefined ? {} : this.evaluate(messageExpression, false, site);
    return ('value' in result && typeof result.value === 'string' && result.value.trim()) || undefined;
  }

  private compile(expression: string, isOptional: boolean): Program {
    return cached(this.programs, `${isOptional} ${expression}`, () => {
      const environment = isOptional ? this.optional : this.plain;
      const program: Program = {};
      try {
        const { ast } = environment.parse(expression);
        program.reads = readsOf(ast);
        const run = environment.parse(lower(ast));
        if (run.check().valid) program.run = run;
      } catch {
        // It has syntax that the library lacks, or is no CEL at all.
      }
      return program;
    });
  }

  private evaluate(expression: string, isOptional: boolean, site: Site): { value: unknown } | { failure: Outcome } {
    const { run } = this.compile(expression, isOptional);
    if (!run) return { failure: 'unsupported' };
    this.budget.startTask();
    const hidden: Maybe[] = [];
    const convert = (value: Maybe): unknown => toCel(value, site.schema, (type) => hidden.push(type));
    const [self, old] = [convert(site.self), site.oldSelf === undefined ? undefined : convert(site.oldSelf)];
    // Optional selection would take the fields of such a value for absent.
    if (hidden.includes('object') || hidden.includes('array')) return { failure: 'hidden' };
    try {
      return { value: run({ self, oldSelf: isOptional ? Optional.of(old) : old }) as unknown };
    } catch (error) {
      if (this.budget.isSpent) return { failure: 'too-costly' };
      if (hidden.length > 0) return { failure: 'hidden' };
      return { failure: error instanceof EvaluationError && MISSING.includes(error.code) ? 'misses' : 'unsupported' };
    }
  }
}
