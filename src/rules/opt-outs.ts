import { DECLARATIONS } from '../kubernetes/declarations.ts';
import { readsOwnArtifact } from '../render/flux/opt-in.ts';
import { SOURCE } from './annotations.ts';
import { finding, type Check } from './rule.ts';

/** A Flux Kustomization that leaves the controller loses its edits, which no manifest shows. */
export const checkOptOuts: Check = ({ inventory, baseline }) =>
  inventory.ownOfType(DECLARATIONS.kustomization).flatMap((object) => {
    const deployed = baseline?.deployed(object);
    if (!deployed?.annotations.has(SOURCE) || !readsOwnArtifact(deployed) || readsOwnArtifact(object)) return [];
    const message =
      "It stops reading from syncguard's controller, so any edits that it has are undone. That fails on a selector, or with force: true recreates the workload.";
    const remedy = 'First write the edits into its manifests, until its ExternalArtifact says "0 objects edited".';
    return finding('not-compared', 'warning', { object, path: ['spec', 'sourceRef'] }, message, remedy);
  });
