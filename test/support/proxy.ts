import { createServer as createHttpServer, request } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer as createTcpServer } from "node:net";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "../../src/sandbox/processes/ports.ts";

async function listenDuringTest(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => undefined)));
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return listenOnLoopback(server);
}

/** An HTTPS server with a certificate for `hosts`, or without `authority` an HTTP server. Gives its port. */
export async function serve(handler, authority, hosts = ["127.0.0.1"], tls = {}) {
  if (!authority) return listenDuringTest(createHttpServer(handler));
  const { certificate, key } = await authority.issue({ hosts });
  return listenDuringTest(createHttpsServer({ cert: certificate, key, ...tls }, handler));
}

function tunnel(client, port, greeting) {
  const upstream = connect(port, "127.0.0.1", () => {
    client.write(greeting);
    upstream.pipe(client).pipe(upstream);
  });
  upstream.on("error", () => client.destroy());
  client.on("close", () => upstream.destroy());
}

/** An HTTP proxy that sends everything to one port on loopback, whatever host is asked for, and lists those hosts. */
export async function httpProxy(port, { login } = {}) {
  const asked = [];
  const server = createHttpServer((incoming, response) => {
    if (!URL.canParse(incoming.url)) return response.writeHead(400).end();
    const url = new URL(incoming.url);
    asked.push(url.host);
    const options = { host: "127.0.0.1", port, method: incoming.method, path: url.pathname, headers: incoming.headers };
    incoming.pipe(request(options, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))));
  });
  server.on("connect", ({ url, headers }, client) => {
    if (login && headers["proxy-authorization"] !== `Basic ${btoa(login)}`)
      return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    asked.push(url);
    tunnel(client, port, "HTTP/1.1 200 OK\r\n\r\n");
  });
  const host = `127.0.0.1:${await listenDuringTest(server)}`;
  return { asked, host, url: `http://${host}` };
}

/** The same over SOCKS 5, for clients that ask by name. */
export async function socksProxy(port) {
  const asked = [];
  const server = createTcpServer((client) =>
    client.once("data", () => {
      client.write(Buffer.from([5, 0]));
      client.once("data", (wanted) => {
        asked.push(wanted.subarray(5, 5 + wanted[4]).toString());
        tunnel(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    }),
  );
  return { asked, url: `socks5://127.0.0.1:${await listenDuringTest(server)}` };
}
