import { join } from 'node:path';
import { withoutRivals } from '../charts/rivals.ts';
import { CannotRun } from '../errors.ts';
import type { Source } from '../manifests/documents.ts';
import type { Mapping } from '../manifests/value.ts';
import { ProgramFailed, runProgram } from './program.ts';
import { inCopyOf, Tree, type TreeFile } from './tree.ts';

export interface ChartSpec {
  /** With its dependencies, all unpacked. */
  chart: Tree;
  /** Absent where a flag gives it. */
  release?: string;
  namespace: string;
  /** A later one wins. */
  values: readonly TreeFile[];
  /** For `--set-file`. */
  fileValues?: readonly (readonly [key: string, file: TreeFile])[];
  /** Each as `--flag` or `--flag=value`, so that no value can pass for a flag. */
  flags: readonly string[];
  /** The kustomizations that the output then goes through, less their `resources`. */
  postRenderers?: readonly Mapping[];
  postRendersHooks?: boolean;
  /** Helm then runs the hooks apart from the other objects. Argo CD only applies the output. */
  isInstalledByHelm?: boolean;
  /** A chart can put any value into an error, in any form. */
  hasSecrets?: boolean;
  timeoutSeconds?: number;
}

const NAME = 'helm template';

function withheld({ said }: ProgramFailed): CannotRun {
  const place = /[\w./-]+\.(ya?ml|tpl|txt):\d+/.exec(said)?.[0];
  return new CannotRun(`${NAME} failed${place ? ` at ${place}` : ''}. Its message is left out: it may quote a Secret`);
}

export function helmTemplate(spec: ChartSpec, program = 'helm'): Promise<Source> {
  const { chart, release, namespace, values, fileValues = [], flags, timeoutSeconds } = spec;
  const given = [...values, ...fileValues.map(([, file]) => file)];
  const valueFiles = new Tree(given.map((file, index) => [`values-${index + 1}.yaml`, file]));
  const files = valueFiles.with(withoutRivals(chart), 'chart');
  const args = [
    `--namespace=${namespace}`,
    ...values.map((_, index) => `--values=values-${index + 1}.yaml`),
    ...fileValues.map(([key], index) => `--set-file=${key}=values-${values.length + index + 1}.yaml`),
    ...flags,
  ];
  // A comma would start another key, with a file of its own.
  if (fileValues.some(([key]) => /[,=]/.test(key))) throw new CannotRun("a file parameter's name holds , or =");
  return inCopyOf(files, async (cwd) => {
    const env = { KUBECONFIG: join(cwd, 'no-kubeconfig'), HELM_DEBUG: '' };
    const command = ['template', ...args, '--', ...(release === undefined ? [] : [release]), './chart'];
    try {
      return await runProgram(program, command, { name: NAME, cwd, copy: cwd, env, timeoutSeconds });
    } catch (error) {
      throw spec.hasSecrets && error instanceof ProgramFailed ? withheld(error) : error;
    }
  });
}
