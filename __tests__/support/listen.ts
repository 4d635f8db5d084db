import { once } from 'node:events';

/** Listens on a free port. `connections` counts all that were made, and `open` holds those that still are. */
export async function listen(server, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  const listener = {
    port: server.address().port,
    connections: 0,
    open: new Set(),
    close() {
      for (const socket of listener.open) socket.destroy();
      return new Promise((resolve) => server.close(resolve));
    },
  };
  server.on('connection', (socket) => {
    listener.connections++;
    listener.open.add(socket);
    socket.on('error', () => undefined).on('close', () => listener.open.delete(socket));
  });
  return listener;
}
