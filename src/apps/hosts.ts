import type { Host } from '../rules/context.ts';
import { LOCK_FILE } from './baselines.ts';

export const HOSTS = {
  /** It cannot know who applies its output. */
  pipe: {},
  /** A controller that applies what is in Git, with no part for syncguard. */
  unguarded: { appliesInput: true },
  argocd: {
    appliedBy: 'argocd',
    baselineAdvice: `Commit a ${LOCK_FILE} in the application's folder: syncguard lock --app NAME --live, or pipe its manifests to syncguard lock --live -n NAMESPACE (--first-install if nothing is deployed).`,
    keepSelectors: 'the keepSelectors parameter',
  },
  flux: {
    appliedBy: 'flux',
    dryRunsFirst: true,
    baselineAdvice:
      'Pass --baseline syncguard.lock, --live or --first-install. "syncguard flux … --build-only | syncguard lock --live" writes the lock.',
  },
  helm: {
    appliedBy: 'helm',
    baselineAdvice: 'Pass --live, --baseline=FILE or --first-install, each in a --post-renderer-args.',
  },
  krm: {
    baselineAdvice: "Set baseline (a lock or earlier output) or firstInstall: true in the function's config.",
    drops: ({ annotations }) => (annotations.get('config.kubernetes.io/local-config') ?? 'false') !== 'false',
  },
  overlay: {
    baselineAdvice:
      'Say what is deployed with --baseline syncguard.lock or --live, or that nothing is with --first-install.',
  },
} satisfies Record<string, Host>;
