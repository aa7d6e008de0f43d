import type { Context } from '../../context.ts';
import type { Finding } from '../../rule.ts';
import type { SelectorDecision } from '../decisions.ts';
import { describeIdentity } from './identity.ts';
import { describeKept, describeObstacle, describeStep } from './narrowing.ts';
import { describePolicy, describeRemark } from './remarks.ts';
import { describeStrangers, describeUnowned } from './unowned.ts';

export function describeDecision(decision: SelectorDecision, context: Context): Finding[] {
  switch (decision.type) {
    case 'labelled':
    case 'not-labelled':
      return describeIdentity(decision, context);
    case 'owned':
      return [];
    case 'owner-unknown':
    case 'over-variants':
    case 'owner-elsewhere':
    case 'left-wide':
      return [describeUnowned(decision, context)];
    case 'over-programs':
      return describeStrangers(decision, context);
    case 'narrowed':
    case 'waiting':
      return describeStep(decision, context);
    case 'declined':
      return describeObstacle(decision, context);
    case 'label-kept':
      return describeKept(decision, context);
    case 'policy-effect':
      return [describePolicy(decision)];
    default:
      return [describeRemark(decision, context)];
  }
}
