// The pipeline is synchronous, and few runs have a rule to evaluate. Only `require` loads a module both late and at once.
import type { Evaluator } from './evaluator.ts';

export = function newEvaluator(): Evaluator {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const loaded = require('./evaluator.ts') as { Evaluator: new () => Evaluator };
  return new loaded.Evaluator();
};
