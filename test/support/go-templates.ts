export const GO_DATA = {
  name: 'edge',
  on: true,
  off: false,
  blank: '',
  none: [],
  count: 3,
  zero: 0,
  large: 1000000,
  version: 'v1.33.2+k3s1',
  zones: ['a', 'b'],
  network: { cidr: '10.6.0.0/24', subnets: [{ cidr: '10.6.1.0/24' }, { cidr: '10.6.2.0/24', public: true }] },
  byZone: { b: '2', a: '1' },
};

/** Templates, and what Go's text/template with Sprig 3.3.0 printed for each with the data above. */
export const GO_RESULTS = [
  ['{{ .on }} {{.count}} {{ .zones }} {{ .missing }} {{ .missing.deeper }}', 'true 3 [a b] <no value> <no value>'],
  ['a  {{- .name -}}\n b {{/* }} */}} c {{- /* x */ -}} d {{-3}}', 'aedgeb  cd -3'],
  ['{{ if .blank }}1{{ else if .none }}2{{ else if .zero }}3{{ else if .missing }}4{{ else }}5{{ end }}', '5'],
  [
    '{{ with .network }}{{ .cidr }} {{ $.name }}{{ end }}{{ with .missing }}1{{ else }}{{ .name }}{{ end }}',
    '10.6.0.0/24 edgeedge',
  ],
  ['{{ range .network.subnets }}[{{ .cidr }}{{ if .public }}!{{ end }}]{{ end }}', '[10.6.1.0/24][10.6.2.0/24!]'],
  [
    '{{ range $i, $z := .zones }}{{ if $i }},{{ end }}{{ $z }}{{ end }}{{ range $z := .zones }}{{ $z }}{{ end }}',
    'a,bab',
  ],
  ['{{ range $k, $v := .byZone }}{{ $k }}={{ $v }} {{ end }}{{ range .missing }}1{{ else }}2{{ end }}', 'a=1 b=2 2'],
  ['{{ $x := 1 }}{{ if .on }}{{ $x := 2 }}{{ $x }}{{ end }}{{ $x }}', '21'],
  [
    '{{ (index .network.subnets 1).cidr }} {{ index .byZone "a" }} {{ index .byZone `z` }} {{ index . "zones" 0 }}',
    '10.6.2.0/24 1 <no value> a',
  ],
  [
    '{{ eq .name "x" "edge" }} {{ ne .blank "" }} {{ ne .missing "" }} {{ eq .missing "" }} {{ eq .on true }}',
    'true false true false true',
  ],
  [
    '{{ and .on .name }} {{ and .off .name.x }} {{ or .blank .name }} {{ not .missing }} {{ .blank | or .off }}',
    'edge false edge true ',
  ],
  ['{{ gt (len .zones) 1 }} {{ le (len .name) 3 }} {{ lt 1 2 }} {{ ge (len .byZone) 3 }}', 'true false true false'],
  [
    '{{ .missing | default "x" }} {{ default "x" .name }} {{ default 7 .zero }} {{ empty .none }} {{ ternary "y" "n" .off }}',
    'x edge 7 true n',
  ],
  ['{{ printf "%s/%v %q 100%%" .name .count .name }}', 'edge/3 "edge" 100%'],
  [
    '{{ .name | quote }} {{ .count | squote }} [{{ .missing | quote }}] {{ toJson .network.subnets }} {{ toString .on }}',
    '"edge" \'3\' [] [{"cidr":"10.6.1.0/24"},{"cidr":"10.6.2.0/24","public":true}] true',
  ],
  [
    '{{ join "," .zones }} {{ splitList "/" .network.cidr | first }} {{ list 1 "b" | last }} {{ hasKey .byZone "a" }}',
    'a,b 10.6.0.0 b true',
  ],
  [
    '{{ .version | replace "+" "_" | trimPrefix "v" | trimSuffix "1" | upper | lower }} {{ trim " a " }}',
    '1.33.2_k3s a',
  ],
  ['{{ contains "dg" .name }} {{ hasPrefix "ed" .name }} {{ hasSuffix "ed" .name }}', 'true true false'],
  ['x:{{ "a\\nb" | nindent 2 }}|{{ indent 1 "c" }}', 'x:\n  a\n  b| c'],
  [
    '{{ semverCompare "< 1.33.0-0" .version }} {{ semverCompare ">= v1.33" .version }} {{ semverCompare "<1.34" .version }}',
    'false true true',
  ],
  ['{{ $v := semver .version }}{{ printf "v%d.%d" $v.Major $v.Minor }}', 'v1.33'],
];
