import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import * as assert from 'uvu/assert';
import { folderWith, ROOT, run } from '../support/cli.ts';
import { imageBin } from '../support/sidecar.ts';
import { suite } from '../support/suite.ts';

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
    const cwd = folderWith();
    cpSync(join(ROOT, 'examples'), join(cwd, 'examples'), { recursive: true });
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
