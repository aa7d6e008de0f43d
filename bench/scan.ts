// Usage: npm run bench:scan
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { BIN } from '../test/support/cli.ts';
import { controlPlane, until } from '../test/support/control-plane.ts';
import { budget, deployment, NAME, SCAFFOLD, service } from '../test/support/manifests.ts';
import { findTool } from '../test/support/tools.ts';
import { compare, describeMachine, measureMemory, output } from './measure.ts';

const [NAMESPACES, PER_NAMESPACE, COLLIDING] = [50, 100, 10];
const WORKLOADS = NAMESPACES * PER_NAMESPACE;
/** Those that a scan lists in a cluster with no custom kinds. */
const KINDS = [
  'namespaces,pods,replicationcontrollers,services,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs',
  'poddisruptionbudgets,networkpolicies,validatingwebhookconfigurations,mutatingwebhookconfigurations,apiservices',
].join();

const cluster = await controlPlane();
const { api, kubeconfig } = cluster;

/** A Deployment with one pod and its Service. Every fifth has a budget. */
async function addComponent(namespace, index) {
  const name = `app-${index}`;
  const labels = index < COLLIDING ? SCAFFOLD : { [NAME]: name };
  const workload = deployment(name, labels, { pods: { team: namespace, tier: 'backend' } });
  const env = Array.from({ length: 10 }, (_, each) => ({ name: `SETTING_${each}`, value: `value-${each}` }));
  workload.spec.template.spec.containers[0].env = env;
  await api.create(`/apis/apps/v1/namespaces/${namespace}/deployments`, workload);
  await api.create(`/api/v1/namespaces/${namespace}/services`, service(name, labels));
  if (index % 5 === 0)
    await api.create(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets`, budget(name, labels));
}

const limit = pLimit(8);
for (let made = 0; made < NAMESPACES; made++) {
  const namespace = await cluster.newNamespace();
  await Promise.all(Array.from({ length: PER_NAMESPACE }, (_, index) => limit(() => addComponent(namespace, index))));
  const isUp = async () =>
    (await api.list(`/apis/apps/v1/namespaces/${namespace}/deployments`)).every(({ status }) => status.readyReplicas);
  await until(`the pods of ${namespace}`, isUp, 300, 500);
}

const scan = [process.execPath, BIN, 'scan', '--kubeconfig', kubeconfig];
const { workloads, faulty, notRead } = JSON.parse(output([...scan, '--format', 'json'])).scan;
assert.deepEqual([workloads, faulty, notRead], [WORKLOADS, NAMESPACES * (COLLIDING + COLLIDING / 5), []]);

describeMachine();
const get = [findTool('kubectl'), '--kubeconfig', kubeconfig, 'get', KINDS, '--all-namespaces'];
compare('scan of 5,000 workloads, against kubectl get', scan, get, 2);
measureMemory('scan of 5,000 workloads', scan, 500);
// The stand-in kubelet's watch would keep it running.
process.exit();
