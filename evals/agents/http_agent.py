"""The agent of exec_agent.py over HTTP: python3 http_agent.py 8000, then --agent http://127.0.0.1:8000."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from exec_agent import answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer(request)).encode())


ThreadingHTTPServer.request_queue_size = 1024  # the default of 5 drops concurrent attempts
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
