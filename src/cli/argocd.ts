import type { Command } from 'commander';
import { addClusterOptions, addExamples, type ClusterOptions } from './options.ts';
import { EXIT, reportVerdict } from './output.ts';
import { connect } from './request.ts';

async function generate(): Promise<void> {
  const [{ renderApplication }, { formatRefusal }] = await Promise.all([
    import('../hosts/argocd/render.ts'),
    import('../hosts/argocd/messages.ts'),
  ]);
  const { result, manifests } = await renderApplication(process.cwd(), process.env);
  if (manifests === undefined) {
    process.stderr.write(formatRefusal(result));
    process.exitCode = EXIT.refused;
    return;
  }
  await reportVerdict(result);
  process.stdout.write(manifests);
}

async function gate(folder: string, options: ClusterOptions): Promise<void> {
  const [{ runLiveGate }, { readPayload }] = await Promise.all([
    import('../hosts/argocd/gate.ts'),
    import('../hosts/argocd/gate-payload.ts'),
  ]);
  await reportVerdict(await runLiveGate(await connect(options), readPayload(folder)));
}

export function defineArgocd(program: Command): void {
  const command = program
    .command('argocd')
    .summary("the generate command of Argo CD's plugin sidecar")
    .description(
      "Builds the working directory with kustomize, and guards it against its syncguard.lock. The namespace and parameters come from Argo CD's environment.",
    )
    .action(generate);
  addExamples(command, 'cd apps/shop && ARGOCD_APP_NAMESPACE=shop ARGOCD_APP_SOURCE_PATH=apps/shop syncguard argocd');
  const job = command
    .command('gate')
    .description("the PreSync Job's command: check the plugin's output against this cluster")
    .argument('<folder>', "where the Job's ConfigMaps are mounted");
  addExamples(addClusterOptions(job).action(gate), 'syncguard argocd gate /gate');
}
