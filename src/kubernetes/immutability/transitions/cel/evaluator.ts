import { EvaluationError, Optional, type Environment, type ParseResult } from '@marcbachmann/cel-js';
import { cached } from '../../../../collections.ts';
import type { Maybe } from '../../fields/row.ts';
import type { Site } from '../sites.ts';
import { newEnvironment } from './environment.ts';
import { lower, readsOf, type Read } from './lower.ts';
import { toCel } from './values.ts';

/** A step is about one comparison or one turn of a loop. The first is the server's own limit for a rule. */
const STEPS_FOR_A_RULE = 1_000_000;
const STEPS_FOR_A_RUN = 10_000_000;

/** The server rejects an update on `fails`, and on `misses`: the rule reads a field that is not there. */
export type Outcome = 'holds' | 'fails' | 'misses' | 'hidden' | 'unsupported' | 'too-costly';

const MISSING = ['no_such_key', 'index_out_of_bounds', 'optional_value_missing'];
const TOO_COSTLY = new Error('too costly');

interface Program {
  /** Absent if it does not parse. */
  reads?: Read[];
  run?: ParseResult;
}

/** Runs rules within one budget, so make one for each run of the gate. */
export class Evaluator {
  private stepsOfRun = 0;
  private stepsOfRule = 0;
  private readonly programs = new Map<string, Program>();
  private readonly plain: Environment;
  private readonly optional: Environment;

  constructor() {
    const base = newEnvironment((steps) => this.spend(steps));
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

  private get isSpent(): boolean {
    return this.stepsOfRule > STEPS_FOR_A_RULE || this.stepsOfRun > STEPS_FOR_A_RUN;
  }

  private spend(steps: number): void {
    if (this.isSpent) throw TOO_COSTLY;
    this.stepsOfRule += steps;
    this.stepsOfRun += Math.min(steps, STEPS_FOR_A_RULE);
    if (this.isSpent) throw TOO_COSTLY;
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
    this.stepsOfRule = 0;
    if (this.isSpent) return { failure: 'too-costly' };
    const hidden: Maybe[] = [];
    const convert = (value: Maybe): unknown => toCel(value, site.schema, (type) => hidden.push(type));
    const [self, old] = [convert(site.self), site.oldSelf === undefined ? undefined : convert(site.oldSelf)];
    // Optional selection would take the fields of such a value for absent.
    if (hidden.includes('object') || hidden.includes('array')) return { failure: 'hidden' };
    try {
      return { value: run({ self, oldSelf: isOptional ? Optional.of(old) : old }) as unknown };
    } catch (error) {
      if (this.isSpent) return { failure: 'too-costly' };
      if (hidden.length > 0) return { failure: 'hidden' };
      return { failure: error instanceof EvaluationError && MISSING.includes(error.code) ? 'misses' : 'unsupported' };
    }
  }
}
