import type { KubeObject } from '../kubernetes/objects.ts';
import type { ControllerConfig } from './config.ts';
import type { Downloads } from './downloads.ts';
import type { FluxSetup } from './flux-setup.ts';
import type { Look } from './look.ts';
import type { Renders } from './renders.ts';
import type { Tenant } from './tenant.ts';
import type { Lookup } from './watches.ts';

/** All that one review of one Kustomization works with. */
export interface Run {
  kustomization: KubeObject;
  operator: ControllerConfig;
  setup: FluxSetup;
  lookup: Lookup;
  look: Look;
  tenant: Tenant;
  downloads: Downloads;
  renders: Renders;
  chartFolder: string;
  /** For its downloads, kustomize and Helm. */
  seconds: number;
  /** The values of Secrets that it has read so far. No message may show them. */
  secrets: string[];
}
