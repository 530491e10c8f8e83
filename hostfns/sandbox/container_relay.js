// Passes HTTP requests from the container's loopback to the host, as HTTP/2 on
// standard input and output. The first line of output is the port.
const http = require("node:http");
const http2 = require("node:http2");
const { Duplex, pipeline } = require("node:stream");

const hopByHop = ["connection", "host", "http2-settings", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];
const server = http.createServer({ requestTimeout: 0 }).listen(0, "127.0.0.1", () => {
  process.stdout.write(`${server.address().port}\n`);
  const host = http2.connect("http://host", {
    createConnection: () => Duplex.from({ readable: process.stdin, writable: process.stdout }),
  });
  host.on("close", () => process.exit()).on("error", () => process.exit(1));
  server.on("request", (request, response) => {
    const headers = { ...request.headers, ":method": request.method, ":path": request.url };
    for (const name of hopByHop) delete headers[name];
    const stream = host.request(headers, { endStream: false });
    request.pipe(stream);
    stream.on("error", () => response.destroy());
    response.on("close", () => stream.close(http2.constants.NGHTTP2_CANCEL));
    stream.on("response", ({ ":status": status, ...rest }) => {
      response.writeHead(status, Object.fromEntries(Object.entries(rest))).flushHeaders();
      pipeline(stream, response, () => {});
    });
  });
});
