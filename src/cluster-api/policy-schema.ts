import * as z from 'zod';
import { OPERATORS } from '../kubernetes/selectors/query.ts';

const expression = z
  .strictObject({ key: z.string(), operator: z.enum(OPERATORS), values: z.array(z.string()).default([]) })
  .refine(
    ({ operator, values }) => (operator === 'In' || operator === 'NotIn') === values.length > 0,
    'In and NotIn need values, and Exists and DoesNotExist take none',
  );

const labelSelector = z
  .strictObject({ matchLabels: z.record(z.string(), z.string()), matchExpressions: z.array(expression) })
  .partial()
  .refine(
    ({ matchLabels = {}, matchExpressions = [] }) => Object.keys(matchLabels).length + matchExpressions.length > 0,
    'an empty selector is ambiguous. To allow every namespace, write allowedNamespaces: all',
  );

const AMBIGUOUS = 'expected the word all, or a list or a selector that is not empty';

export const classPolicy = z.strictObject({
  namespace: z.string().min(1).describe('Where the class lives.'),
  name: z.string().min(1).optional().describe('A glob of class names. Default: every class there.'),
  allowedNamespaces: z.union(
    [
      z.literal('all'),
      z
        .strictObject({ list: z.array(z.string().min(1)).optional(), selector: labelSelector.optional() })
        .refine(({ list = [], selector }) => list.length > 0 || selector !== undefined, AMBIGUOUS),
    ],
    { error: AMBIGUOUS },
  ),
});

export type ClassPolicy = z.infer<typeof classPolicy>;
