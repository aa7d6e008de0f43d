import * as assert from 'uvu/assert';
import { proxyFromEnvironment } from '../../src/cluster/proxy.ts';
import { suite } from '../support/suite.ts';

const test = suite('NO_PROXY');

for (const [NO_PROXY, direct, proxied] of [
  ['', ['localhost', '127.0.0.2', '[::1]'], ['example.com', '10.0.0.1', '[fd00::1]']],
  ['*', ['example.com', '10.0.0.1'], []],
  ['Example.com', ['example.com', 'api.example.com:6443'], ['myexample.com', 'example.com.test']],
  ['.example.com, *.example.org', ['api.example.com', 'api.example.org'], ['example.com', 'example.org']],
  ['example.com:443,example.org:6443', ['example.com', 'example.org:6443'], ['example.com:6443', 'example.org']],
  ['10.0.0.0/8,fd00::/16', ['10.96.0.1', '[fd00:96::1]'], ['11.0.0.1', '[fd01::1]', 'example.com']],
  ['10.0.0.1,fd00::1,[fd00::2]:6443', ['10.0.0.1', '[fd00:0::1]', '[fd00::2]:6443'], ['10.0.0.10', '[fd00::2]']],
  [',:443,10.0.0.0/99,0.1', [], ['example.com.', '10.0.0.1']],
]) {
  test(`"${NO_PROXY}"`, () => {
    const isProxied = (host) => proxyFromEnvironment(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy', NO_PROXY });
    assert.equal([...direct, ...proxied].filter(isProxied), proxied);
  });
}
