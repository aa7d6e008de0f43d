import { judgeCluster } from '../scan/judge.ts';
import { readCluster } from '../scan/read.ts';
import { verdictOfScan } from '../scan/verdict.ts';
import { loadSettings } from './configuration.ts';
import type { ClusterOptions, ReportOptions } from './options.ts';
import { EXIT, printVerdict, type ExitStatus } from './output.ts';
import { connect } from './setup.ts';
import { meetsThreshold } from './threshold.ts';

interface ScanOptions extends ClusterOptions, ReportOptions {
  namespace?: string;
  config?: string;
  failOn?: string[];
}

export async function scan(options: ScanOptions): Promise<ExitStatus> {
  const cluster = await connect(options);
  const settings = await loadSettings(options, cluster.client.namespace);
  const reading = await readCluster(cluster, settings, options.namespace);
  const verdict = verdictOfScan(cluster.client.context, reading, judgeCluster(reading.objects, settings), settings);
  const refused = verdict.refused || meetsThreshold(verdict, options.failOn);
  await printVerdict({ ...verdict, refused }, options, process.stdout);
  return refused ? EXIT.refused : EXIT.passed;
}
