import type { FormatName } from '../report/formats.ts';

export interface ReportOptions {
  format?: FormatName;
  report?: string;
}

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
  requestTimeout?: number;
}

export interface PipelineOptions extends ClusterOptions, ReportOptions {
  live?: boolean;
  readSecrets?: boolean;
  serverDryRun?: boolean;
  namespace?: string;
  baseline?: string;
  firstInstall?: boolean;
  neighbors?: string[];
  keepSelectors?: boolean;
  all?: boolean;
  propagate?: string[];
  nodeCidr?: string[];
  grants?: string;
  config?: string;
}

export interface ChartOptions {
  charts?: string;
  offline?: boolean;
  renderTimeout?: number;
}

export interface DiscoveryOptions extends ChartOptions {
  app?: string;
  cluster?: string;
  buildFlag?: string[];
}

export interface ReviewOptions extends PipelineOptions, DiscoveryOptions {
  recursive?: boolean;
  baselineRef?: string;
  failOn?: string[];
}

export const RENDER_TIMEOUT_SECONDS = 60;

export const MIGRATE_TIMEOUT_SECONDS = 600;
