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

export interface ReviewOptions extends PipelineOptions {
  baselineRef?: string;
  buildFlag?: string[];
}

export const MIGRATE_TIMEOUT_SECONDS = 600;
