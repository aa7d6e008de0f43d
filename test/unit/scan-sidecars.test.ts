import * as assert from 'uvu/assert';
import { toSettings } from '../../src/config/settings.ts';
import { typeOf } from '../../src/kubernetes/api-types.ts';
import { toObject } from '../../src/kubernetes/objects.ts';
import { judgeCluster } from '../../src/scan/judge.ts';
import { slim } from '../../src/scan/kinds.ts';
import { deployment, service } from '../support/manifests.ts';
import { running } from '../support/pods.ts';
import { suite } from '../support/suite.ts';

const test = suite('sidecars in a scan');

const APP = { app: 'shop' };
const init = (restartPolicy) => ({ restartPolicy, ports: [{ name: 'proxy', containerPort: 8443 }] });

function rulesFor(workload) {
  const objects = JSON.parse(JSON.stringify([...workload, service('shop', APP, { targetPort: 'proxy' })])).map(
    (item) => {
      const { apiVersion, kind } = item;
      const body = { apiVersion, kind, ...slim(typeOf(apiVersion, kind), item) };
      return toObject(body, { document: 'cluster', path: [] }, 'default');
    },
  );
  return judgeCluster(objects, toSettings('default')).wiring.map(({ rule }) => rule);
}

const withInit = (container) => running(deployment('shop', APP, { podSpec: { initContainers: [container] } }));

test('a port of an init container that keeps running is known', () => {
  assert.equal(rulesFor(withInit(init('Always'))), []);
});

test('so is that of one which was injected into the pods', () => {
  const spec = { containers: [{ image: 'shop' }], initContainers: [init('Always')] };
  assert.equal(rulesFor(running(deployment('shop', APP), [{ spec }])), []);
});

test('that of an init container that ends is not', () => {
  assert.equal(rulesFor(withInit(init())), ['unknown-port']);
});
