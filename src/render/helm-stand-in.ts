// What kustomize runs in place of Helm: this process's own executable, so that nothing in a temporary folder need be
// executable. It passes its arguments to the socket that the environment names, and prints the answer.

export const RELAY_VARIABLE = 'SYNCGUARD_HELM_RELAY';
export const HELM_CALLS = ['version', 'pull', 'template'] as const;

/** Node takes `node template …` for a script of that name, in the working directory. */
export const STAND_IN_SCRIPT = `
const socket = require('node:net').connect(process.env.${RELAY_VARIABLE});
socket.write(JSON.stringify([require('node:path').basename(__filename), ...process.argv.slice(2)]) + '\\n');
socket.pipe(process.stdout);
`;

/** The single executable runs no script, and so must tell by itself. */
export function isCalledAsHelm(): boolean {
  return process.env[RELAY_VARIABLE] !== undefined && HELM_CALLS.some((call) => call === process.argv[2]);
}

export async function relayCall(): Promise<void> {
  const socket = (await import('node:net')).connect(process.env[RELAY_VARIABLE] as string);
  socket.write(`${JSON.stringify(process.argv.slice(2))}\n`);
  socket.pipe(process.stdout);
}
