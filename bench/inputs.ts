import { dump, loadAll } from 'js-yaml';

function component(name, namespace, label) {
  return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
  namespace: ${namespace}
spec:
  replicas: 2
  selector:
    matchLabels:
      ${label}
  template:
    metadata:
      labels:
        ${label}
    spec:
      containers:
      - name: main
        image: example.com/${name}:1.0.0
        ports:
        - containerPort: 8080
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  name: ${name}
  namespace: ${namespace}
spec:
  selector:
    ${label}
  ports:
  - port: 80
    targetPort: 8080
`;
}

const SCAFFOLD = 'control-plane: controller-manager';
const stream = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join('---\n');

/** Deployments and Services, 200 to a namespace. A tenth of them need a rewrite. */
export function fleet(objects) {
  return stream(objects / 2, (index) =>
    component(`app-${index}`, `team-${Math.floor(index / 100)}`, index % 10 === 0 ? SCAFFOLD : `app: app-${index}`),
  );
}

/** 10 MB as `kubectl get -o yaml` or `-o json` prints it, and the same objects as a stream. One component needs a rewrite. */
export function dumps(format) {
  const print =
    format === 'json'
      ? (value) => `${JSON.stringify(value, null, 4)}\n`
      : (value) => dump(value, { noArrayIndent: true });
  const listOf = (items) => print({ apiVersion: 'v1', items, kind: 'List', metadata: { resourceVersion: '' } });
  const pair = (index) =>
    loadAll(
      component(`app-${index}`, `team-${Math.floor(index / 100)}`, index === 500 ? SCAFFOLD : `app: app-${index}`),
    );
  const count = Math.ceil(10_000_000 / (listOf(pair(0)).length - listOf([]).length));
  const items = Array.from({ length: count }, (_, index) => pair(index)).flat();
  return { list: listOf(items), stream: items.map(print).join(format === 'json' ? '' : '---\n') };
}

/** The worst case: one namespace, and every selector matches every pod. */
export function pileUp(objects) {
  return stream(objects / 2, (index) => component(`app-${index}`, 'shared', SCAFFOLD));
}

/** Shaped like a large install: about 2 MB, nearly all of it CRD schemas, and nothing to fix. */
export function install() {
  const property = (depth, index) => {
    const pad = ' '.repeat(10 + depth * 4);
    const inner =
      depth < 4 ? `${pad}  properties:\n${[0, 1, 2, 3].map((each) => property(depth + 1, each)).join('')}` : '';
    return `${pad}field${index}:\n${inner}${pad}  type: ${depth < 4 ? 'object' : 'string'}\n`;
  };
  const definition = (index) => `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things${index}.example.com
spec:
  group: example.com
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
${Array.from({ length: 16 }, (_, each) => property(0, each)).join('')}`;
  return `${stream(4, definition)}---\n${stream(20, (index) => component(`app-${index}`, 'install', `app: app-${index}`))}`;
}
