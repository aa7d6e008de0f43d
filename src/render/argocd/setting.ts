import { CannotRun } from '../../errors.ts';
import type { Capabilities, Supplies } from '../kustomize-plan.ts';
import type { TreeView } from '../tree.ts';
import type { Sections } from './sections.ts';
import type { Variables } from './variables.ts';

/** A folder of a repository or of a chart. */
export interface Place {
  tree: TreeView;
  folder: string;
  /** The folder of the repository that the tree is of, if not its top. */
  start?: string;
}

/** All that one source of an Application is rendered with. */
export interface Setting {
  sections: Sections;
  /** The destination's. */
  namespace: string;
  capabilities: Capabilities;
  variables: Variables;
  supplies: Supplies;
  /** The repository that a value file's first step stands for, as in `$values/prod.yaml`. */
  treeOfRef: (step: string) => Promise<TreeView> | undefined;
  /** That of `Place`, for such a repository. */
  startOfRefs?: string;
}

/** A section's own replace the destination's. Argo CD leaves out a version's suffix. */
export function capabilitiesOf(own: Capabilities, { capabilities }: Setting): Capabilities {
  const written = own.kubeVersion || capabilities.kubeVersion;
  const kubeVersion = written && /^\s*v?(\d+(\.\d+)+)/.exec(written)?.[1]?.replace(/\b0+\B/g, '');
  if (written && !kubeVersion) throw new CannotRun(`its kubeVersion, ${written}, is no version`);
  return { kubeVersion, apiVersions: own.apiVersions?.length ? own.apiVersions : capabilities.apiVersions };
}
