import { readPayload } from '../hosts/argocd/gate-payload.ts';
import { runLiveGate } from '../hosts/argocd/gate.ts';
import { formatRefusal } from '../hosts/argocd/messages.ts';
import { renderApplication } from '../hosts/argocd/render.ts';
import type { ClusterOptions } from './options.ts';
import { deliver, EXIT, reportResult, type ExitStatus } from './output.ts';
import { connect } from './setup.ts';

export async function generate(): Promise<ExitStatus> {
  const { result, manifests } = await renderApplication(process.cwd(), process.env);
  if (manifests !== undefined) return deliver(result, () => manifests);
  process.stderr.write(formatRefusal(result));
  return EXIT.refused;
}

export async function liveGate(folder: string, options: ClusterOptions): Promise<ExitStatus> {
  return reportResult(await runLiveGate(await connect(options), readPayload(folder)));
}
