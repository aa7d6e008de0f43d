import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run, writeFiles } from '../support/cli.ts';
import { controlPlane, until } from '../support/control-plane.ts';
import { imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';
import { toolPath } from '../support/tools.ts';

const test = suite('the manual');
const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].map(
  (page) => [page, readFileSync(join(ROOT, page), 'utf8')],
);
const escape = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

// A console block is a session that needs no cluster. In its output, … stands for any text.
for (const [page, text] of pages) {
  const sessions = [...text.matchAll(/^```console\n([^]*?)^```/gm)].flatMap(([, block]) =>
    block.split(/^\$ /m).slice(1),
  );
  if (sessions.length === 0) continue;
  test(`the commands in ${page} print what it shows`, async () => {
    const cwd = withExamples();
    symlinkSync(join(ROOT, 'dist'), join(cwd, 'dist'));
    for (const [command, ...shown] of sessions.map((session) => session.trimEnd().split('\n'))) {
      const { stdout } = await run('bash', ['-c', `{ ${command}\n} 2>&1`], {
        cwd,
        env: { PATH: imageBin() + delimiter + process.env.PATH },
      });
      assert.match(
        stdout.trimEnd(),
        new RegExp(`^${escape(shown.join('\n')).replace(/\n?…\n?/g, '[^]*')}$`),
        `${command}\n${stdout}`,
      );
    }
  });
}

/** The first sh block under a heading. */
function commandsUnder(page, heading) {
  const [, text] = pages.find(([name]) => name === page);
  return text.split(`# ${heading}\n`)[1].match(/```sh\n([^]*?)```/)[1];
}

function withExamples() {
  const cwd = folderWith();
  cpSync(join(ROOT, 'examples'), join(cwd, 'examples'), { recursive: true });
  return cwd;
}

function shell(script, cwd, env = {}) {
  return run('bash', ['-ec', script], { cwd, env: { PATH: imageBin() + delimiter + toolPath(), ...env } });
}

test("the README's check of a pull request passes a clean change and refuses a changed selector", async () => {
  const cwd = join(withExamples(), 'examples/operators');
  const commit = 'git -c user.name=test -c user.email=test@example.com commit -qm first';
  await shell(`git init -q; git add .; ${commit}; git update-ref refs/remotes/origin/main HEAD`, cwd);
  const check = () => shell(commandsUnder('README.md', 'Check a pull request'), cwd);
  const change = (text) => writeFiles(cwd, { 'kustomization.yaml': `resources: [backup, cache]\n${text}\n` });
  change('commonAnnotations: { team: storage }');
  assert.is((await check()).status, 0);
  change('labels: [{ pairs: { team: storage }, includeSelectors: true }]');
  const { status, stdout } = await check();
  assert.is(status, 1);
  assert.match(stdout, 'immutable-selector');
});

test("the README's scan finds a collision, and its pipe ends it", async () => {
  const { kubeconfig, kubectl } = await controlPlane();
  const cwd = join(withExamples(), 'examples/operators');
  const follow = async (heading) => {
    const { status, stdout, stderr } = await shell(commandsUnder('README.md', heading), cwd, {
      KUBECONFIG: kubeconfig,
    });
    assert.is(status, 0, stderr);
    return stdout;
  };
  const collides = async () => (await follow('Scan a cluster')).includes('wide-selector');
  await kubectl(['create', 'namespace', 'operators']);
  await kubectl(['apply', '-k', cwd]);
  await until('the scan to find the collision', collides);
  await follow('Guard a host');
  await kubectl(['rollout', 'status', 'deployment', '-n', 'operators']);
  await follow('Guard a host');
  assert.not.ok(await collides());
});

test("the Argo CD page's commands make a Secret whose kubeconfig can read the cluster", async () => {
  const { kubeconfig, kubectl, server, caFile, api, tokenOf } = await controlPlane();
  const cwd = withExamples();
  await kubectl(['create', 'namespace', 'argocd']);
  const commands = commandsUnder('docs/argocd.md', 'Set it up').replace('https://kubernetes.default.svc', server);
  const done = shell(commands, cwd, { KUBECONFIG: kubeconfig });

  // This control plane has no token controller.
  const path = '/api/v1/namespaces/kube-system/secrets/syncguard-sidecar';
  await until("the account's Secret", () => api.get(path).catch(() => false));
  const token = btoa(await tokenOf('kube-system', 'syncguard-sidecar'));
  await api.patch(path, { data: { token, 'ca.crt': readFileSync(caFile, 'base64') } });
  const made = await done;
  assert.is(made.status, 0, made.stderr);

  const { data } = await api.get('/api/v1/namespaces/argocd/secrets/syncguard-live');
  writeFiles(cwd, { mounted: atob(data.kubeconfig) });
  const { status, stderr } = await shell('syncguard --live --kubeconfig mounted examples/operators.yaml', cwd);
  assert.is(status, 0, stderr);
});

test('every link to a file or a heading leads somewhere, and the README lists every page', () => {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = pages.flatMap(([page, text]) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, file, anchor]) => {
        const path = file === '' ? join(ROOT, page) : join(ROOT, dirname(page), file);
        return (
          !existsSync(path) ||
          (anchor &&
            ![...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].some(([, heading]) => slug(heading) === anchor))
        );
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.equal(broken, []);
  assert.equal(
    pages
      .slice(1)
      .map(([page]) => page)
      .filter((page) => !pages[0][1].includes(`(${page})`)),
    [],
  );
});

test('the manual is no longer than CONTRIBUTING.md allows', () => {
  const all = pages.map(([, text]) => text).join('');
  const [words, bytes] = [all.match(/\S+/g).length, Buffer.byteLength(all)];
  assert.ok(words <= 19_450, `${words} words`);
  assert.ok(bytes <= 156_000, `${bytes} bytes`);
});
