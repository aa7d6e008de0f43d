import * as assert from 'uvu/assert';
import { renderTemplate } from '../../src/cluster-api/topology/template.ts';
import { GO_DATA, GO_RESULTS } from '../support/go-templates.ts';
import { suite } from '../support/suite.ts';

const test = suite("Go templates in a class's patches");

test('the subset gives what Go gives', () => {
  for (const [source, expected] of GO_RESULTS) assert.is(renderTemplate(source, GO_DATA), expected, source);
});

test('anything else is not evaluated', () => {
  for (const source of [
    '{{ .name | sha256sum }}',
    '{{ constructor .name }}',
    '{{ define "x" }}{{ end }}',
    '{{ $x := 1 }}{{ $x = 2 }}',
    '{{ $unset }}',
    '{{ if .on }}',
    '{{ end }}',
    '{{ .name',
    '{{ (.name }}',
    '{{ .name.first }}',
    '{{ .name .name }}',
    '{{ not .on .on }}',
    '{{ eq .name 1 }}',
    '{{ index .zones 5 }}',
    '{{ .large }}',
    '{{ .network }}',
    '{{ printf "%5s" .name }}',
    '{{ semverCompare "<= 1.33" .version }}',
    '{{ semverCompare "< 1.33" "v1.32.0-rc.1" }}',
  ])
    assert.is(renderTemplate(source, GO_DATA), undefined, source);
});

test('a placeholder is printed, and decides nothing', () => {
  const data = { cidr: '${CIDR}' };
  assert.is(renderTemplate('cidr: {{ .cidr | quote }}', data), 'cidr: "${CIDR}"');
  for (const action of [
    'if .cidr }}{{ end',
    'eq .cidr ""',
    'default "x" .cidr',
    'len .cidr',
    'if .cidr.on }}{{ end',
    'range .cidr }}{{ end',
  ])
    assert.is(renderTemplate(`{{ ${action} }}`, data), undefined, action);
});

test('a template cannot use up time, memory or the stack', () => {
  for (const source of [
    `${'{{ range $.zones }}'.repeat(60)}${'{{ end }}'.repeat(60)}`,
    `{{ $a := "aaaa" }}${'{{ $a := replace "a" $a $a }}'.repeat(8)}`,
    `{{ $a := "a" }}${'{{ $a := printf "%s%s" $a $a }}'.repeat(40)}`,
    `{{ ${'('.repeat(50_000)}1${')'.repeat(50_000)} }}`,
    `${'{{ if 1 }}'.repeat(50_000)}`,
  ])
    assert.is(renderTemplate(source, GO_DATA), undefined);
});
