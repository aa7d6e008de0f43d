import colors from 'picocolors';
import { groupBy } from '../collections.ts';
import type { ChangeEffect } from '../kubernetes/kind-facts.ts';
import { nameOf, type KubeObject } from '../kubernetes/objects.ts';
import type { Analysis } from '../pipeline/analyse.ts';
import { plain } from '../report/plain.ts';
import { landingsOf, type Landing } from './landings.ts';
import { describeOutcome, describeTarget, type Route } from './routes.ts';

interface Branch {
  text: string;
  color?: 'red' | 'yellow' | 'green' | 'dim';
  branches?: Branch[];
}

const EFFECTS: Readonly<Record<ChangeEffect, string>> = {
  'in place': 'a change happens in place',
  'restarts pods': 'a change restarts the pods',
  'new revision': 'a change makes a new revision',
  'runs again': 'a change stops the run and starts it again',
  'only new pods': 'a change reaches only new pods',
  'only new Jobs': 'a change reaches only new Jobs',
  immutable: 'it cannot change',
  'only new machines': 'a change reaches only new machines',
  'replaces machines': 'a change replaces the machines of every Cluster of its class',
};

function routeBranch(route: Route): Branch {
  const { name, before, after, evidence, targets, omitted, callers } = route;
  const selectors = before === after ? [`selector ${before}`] : [`before ${before}`, `after  ${after}`];
  const reached = targets.map((target): Branch => {
    const note = describeOutcome(target) || (evidence && `owner, by ${evidence}`);
    const [mark, color] = ({ right: ['✓', 'green'], wrong: ['✗', 'red'], unclear: ['?', 'yellow'] } as const)[
      target.verdict
    ];
    return { text: `${mark} ${describeTarget(target)}${note ? ` (${note})` : ''}`, color };
  });
  const rest =
    omitted > 0 ? [{ text: `and ${omitted} more` }] : targets.length === 0 ? [{ text: 'nothing in the input' }] : [];
  const branch = {
    text: name,
    branches: [...selectors.map((text): Branch => ({ text, color: 'dim' })), ...reached, ...rest],
  };
  return callers.length > 0 ? { text: callers.map(nameOf).join(', '), branches: [branch] } : branch;
}

function landingBranches(landings: readonly Landing[]): Branch[] {
  const describe = ({ level, to, effect }: Landing): string =>
    `${level}${to.length > 0 ? ` → ${to.join(' → ')}` : ' stay here'}: ${EFFECTS[effect]}`;
  return [...groupBy(landings, describe)].map(([text, group]) => ({
    text,
    branches: group.map(({ entry, isAdded }): Branch =>
      isAdded ? { text: `${entry} (added)`, color: 'green' } : { text: entry },
    ),
  }));
}

function byNamespace<Item extends { object: KubeObject }>(
  items: readonly Item[],
  toBranch: (item: Item) => Branch,
): Branch[] {
  return [...groupBy(items, (item) => item.object.namespace)].map(([namespace, group]) => ({
    text: namespace ? `namespace ${namespace}` : 'cluster-wide',
    branches: group.map(toBranch),
  }));
}

export function formatTree(
  routes: readonly Route[],
  objects: readonly KubeObject[],
  analysis: Analysis,
  color: boolean,
): string {
  const paint = colors.createColors(color);
  const draw = ({ text, color: tint, branches = [] }: Branch): string[] => [
    tint ? paint[tint](plain(text)) : plain(text),
    ...branches.flatMap((branch, index) => {
      const [first, rest] = index === branches.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      return draw(branch).map((line, row) => (row === 0 ? first : rest) + line);
    }),
  ];
  const metadata = objects
    .map((object) => ({ object, landings: landingsOf(object, analysis) }))
    .filter(({ landings }) => landings.length > 0);
  const sections: Branch[] = [
    { text: 'Selectors', branches: byNamespace(routes, routeBranch) },
    {
      text: 'Metadata',
      branches: byNamespace(metadata, ({ object, landings }) => ({
        text: nameOf(object),
        branches: landingBranches(landings),
      })),
    },
  ];
  return sections
    .map((section) => `${draw(section.branches?.length ? section : { text: `${section.text}: none` }).join('\n')}\n`)
    .join('\n');
}
