// A Helm repository and an OCI registry on loopback, each behind a password.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { folderWith, run } from './cli.ts';
import { chart } from './repository.ts';
import { findTool } from './tools.ts';

export const CREDENTIALS = btoa('user:hunter2');

export async function packaged(version, label) {
  const cwd = folderWith(chart('db', { version, label }));
  await run(findTool('helm'), ['package', 'db'], { cwd });
  return readFileSync(join(cwd, `db-${version}.tgz`));
}

export const digestOf = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

function registryFiles(version, archive) {
  const config = Buffer.from(JSON.stringify({ apiVersion: 'v2', name: 'db', version }));
  const entry = (type, content) => ({
    mediaType: `application/vnd.cncf.helm.${type}`,
    digest: digestOf(content),
    size: content.length,
  });
  const manifest = JSON.stringify({
    schemaVersion: 2,
    config: entry('config.v1+json', config),
    layers: [entry('chart.content.v1.tar+gzip', archive)],
  });
  return [
    ...[version, digestOf(manifest)].map((name) => [`/v2/charts/db/manifests/${name}`, manifest]),
    ...[config, archive].map((content) => [`/v2/charts/db/blobs/${digestOf(content)}`, content]),
  ];
}

/** Serves the chart `db`, with the label that each version has, both ways. */
export async function serveCharts(labels, { isPrivate = false } = {}) {
  const archives = await Promise.all(
    Object.entries(labels).map(async ([version, label]) => [version, await packaged(version, label)]),
  );
  const entries = archives.map(([version]) => ({ apiVersion: 'v2', name: 'db', version, urls: [`db-${version}.tgz`] }));
  const files = new Map([
    ['/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: { db: entries } })],
    ['/v2/', '{}'],
    ['/v2/charts/db/tags/list', JSON.stringify({ name: 'charts/db', tags: Object.keys(labels) })],
    ...archives.flatMap(([version, archive]) => [[`/db-${version}.tgz`, archive], ...registryFiles(version, archive)]),
  ]);
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    const content = files.get(url.split('?')[0]);
    requests.push(url);
    if (isPrivate && headers.authorization !== `Basic ${CREDENTIALS}`)
      return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="charts"' }).end();
    if (!content) return response.writeHead(404).end();
    const type = url.includes('/manifests/')
      ? 'application/vnd.oci.image.manifest.v1+json'
      : 'application/octet-stream';
    response
      .writeHead(200, {
        'Content-Type': type,
        'Content-Length': content.length,
        'Docker-Content-Digest': digestOf(content),
      })
      .end(content);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve).unref());
  const host = `127.0.0.1:${server.address().port}`;
  return { host, requests, digest: (version) => digestOf(files.get(`/v2/charts/db/manifests/${version}`)) };
}
