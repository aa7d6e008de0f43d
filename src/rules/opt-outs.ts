import { DECLARATIONS } from '../kubernetes/declarations.ts';
import type { KubeObject } from '../kubernetes/objects.ts';
import { valueAt } from '../manifests/value.ts';
import { SOURCE } from './annotations.ts';
import { finding, type Check } from './rule.ts';

const readsArtifact = ({ body }: KubeObject): boolean =>
  valueAt(body, ['spec', 'sourceRef', 'kind']) === 'ExternalArtifact';

/** A Flux Kustomization that leaves the controller loses its edits, which no manifest shows. */
export const checkOptOuts: Check = ({ inventory, baseline }) =>
  inventory.ownOfType(DECLARATIONS.kustomization).flatMap((object) => {
    const deployed = baseline?.deployed(object);
    if (!deployed?.annotations.has(SOURCE) || !readsArtifact(deployed) || readsArtifact(object)) return [];
    const message = {
      problem: "It stops reading from syncguard's controller, so any edits that it has are undone.",
      cost: 'That fails on a selector, or with force: true recreates the workload.',
    };
    const remedy = 'First write the edits into its manifests, until its ExternalArtifact says "0 objects edited".';
    return finding('not-compared', 'warning', { object, path: ['spec', 'sourceRef'] }, message, remedy);
  });
