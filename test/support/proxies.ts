import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';

/** Puts a server on loopback. `close` ends its connections too. */
export async function listen(server) {
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
  return { host: `127.0.0.1:${server.address().port}`, close };
}

function tunnel(client, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => client.destroy());
  client.on('close', () => upstream.destroy());
  client.pipe(upstream).pipe(client);
}

// Whatever name these proxies are asked for, they note it in `asked` and connect to one port on loopback.

/** `intercept` returns true for a connection that it has dealt with. */
export async function httpProxy(port, intercept = () => false) {
  const asked = [];
  const server = createHttpServer().on('connect', (request, socket) => {
    asked.push(request.url.replace(/:\d+$/, ''));
    if (intercept(request, socket)) return;
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket, port);
  });
  return { asked, ...(await listen(server)) };
}

export async function socksProxy(port) {
  const asked = [];
  const server = createServer((socket) =>
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]));
      socket.once('data', (request) => {
        const isName = request[3] === 3;
        asked.push(isName ? request.subarray(5, -2).toString() : request.subarray(4, -2).join('.'));
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        tunnel(socket, port);
      });
    }),
  );
  return { asked, ...(await listen(server)) };
}
