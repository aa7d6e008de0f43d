// The Flux Operator's kinds.
import * as z from 'zod';
import { outOfSight } from '../../errors.ts';
import { specOf, text } from '../../render/spec.ts';
import { generating, type Declarer } from '../plan.ts';

const instanceSchema = z.object({
  sync: z.object({ name: text, kind: z.string(), url: z.string(), ref: text, path: text }).optional(),
});

export const fluxInstance: Declarer = {
  plan(declaration) {
    const { namespace } = declaration;
    const { sync } = specOf(declaration, instanceSchema);
    if (!sync) return Promise.resolve(generating([], namespace));
    const { name = namespace, kind, url, ref, path } = sync;
    const metadata = { name, namespace };
    const source = { apiVersion: 'source.toolkit.fluxcd.io/v1', kind, metadata, spec: { url, ref: { name: ref } } };
    const spec = { path, sourceRef: { kind, name } };
    const kustomization = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization', metadata, spec };
    return Promise.resolve(generating([source, kustomization], namespace));
  },
};

export const resourceSet: Declarer = {
  plan: () => Promise.reject(outOfSight("a ResourceSet's templates are not evaluated")),
};
