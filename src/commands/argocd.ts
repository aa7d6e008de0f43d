import { describeError, resultOrFailure } from '../errors.ts';
import { readPayload } from '../hosts/argocd/gate-payload.ts';
import { failOwnJob } from '../hosts/argocd/gate-status.ts';
import { describeRefusal, runLiveGate } from '../hosts/argocd/gate.ts';
import { renderApplication } from '../hosts/argocd/render.ts';
import { formatRefusal } from '../hosts/brief.ts';
import { plain } from '../report/plain.ts';
import type { ClusterOptions } from './options.ts';
import { deliver, EXIT, reportResult, tell, type ExitStatus } from './output.ts';
import { connect } from './setup.ts';

export async function generate(): Promise<ExitStatus> {
  const { result, manifests } = await renderApplication(process.cwd(), process.env);
  if (manifests !== undefined) return deliver(result, () => manifests);
  process.stderr.write(formatRefusal(result));
  return EXIT.refused;
}

export async function liveGate(folder: string, options: ClusterOptions): Promise<ExitStatus> {
  const cluster = await connect(options);
  // The Job controller ends the pod once the Job has its reason, so the log is written first.
  const fail = async (status: 'refused' | 'cannotRun', line: string): Promise<ExitStatus> => {
    process.stderr.write(`${line}\n`);
    const failure = await resultOrFailure(() => failOwnJob(cluster.client, process.env, status, line));
    if (failure) tell(`the reason could not be put on the Job: ${failure.message}`);
    return EXIT[status];
  };
  try {
    const payload = readPayload(folder);
    const result = await runLiveGate(cluster, payload);
    const status = await reportResult(result);
    return result.refused ? await fail('refused', describeRefusal(result, payload)) : status;
  } catch (error) {
    return fail('cannotRun', `syncguard could not check this sync: ${plain(describeError(error))}`);
  }
}
