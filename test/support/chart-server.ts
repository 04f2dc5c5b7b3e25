import { createHash } from "node:crypto";
import { createServer } from "node:https";

const digest = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

/** Serves one packaged chart on loopback, both as a Helm repository and as an OCI registry. */
export async function serveChart({ name, version, archive, certificate, key, login }) {
  const config = Buffer.from(JSON.stringify({ apiVersion: "v2", name, version }));
  const describe = (bytes, mediaType) => ({ mediaType, digest: digest(bytes), size: bytes.length });
  const manifestType = "application/vnd.oci.image.manifest.v1+json";
  const manifest = Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType: manifestType,
      config: describe(config, "application/vnd.cncf.helm.config.v1+json"),
      layers: [describe(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip")],
    }),
  );
  const index = { apiVersion: "v1", entries: { [name]: [{ apiVersion: "v2", name, version, urls: ["chart.tgz"] }] } };
  const files = new Map([
    ["/index.yaml", Buffer.from(JSON.stringify(index))],
    ["/chart.tgz", archive],
    ["/v2/", Buffer.from("{}")],
    [`/v2/charts/${name}/tags/list`, Buffer.from(JSON.stringify({ name, tags: [version] }))],
    ...[version, digest(manifest)].map((reference) => [`/v2/charts/${name}/manifests/${reference}`, manifest]),
    ...[config, archive].map((blob) => [`/v2/charts/${name}/blobs/${digest(blob)}`, blob]),
  ]);
  const server = createServer({ cert: certificate, key }, (request, response) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) return response.writeHead(401).end();
    const body = files.get(request.url.split("?")[0]);
    if (!body) return response.writeHead(404).end();
    const type = body === manifest ? manifestType : "application/octet-stream";
    response
      .writeHead(200, { "content-type": type, "content-length": body.length, "docker-content-digest": digest(body) })
      .end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { host: `127.0.0.1:${server.address().port}`, files, close: () => server.close() };
}
