"""An OTLP receiver that knows only protobuf, and keeps the last request in request.pb. Prints its URL.

The path's first part says how it answers: as Dynatrace or Elastic do, or with a partial success.
"""

import http.server
import pathlib

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        manner = self.path.split("/")[1]
        if manner != "elastic" and self.headers.get_all("Content-Type") != ["application/x-protobuf"]:
            return self.answer(415)
        try:
            logs.ExportLogsServiceRequest.FromString(body)
        except DecodeError:
            return self.answer(400)
        pathlib.Path("request.pb").write_bytes(body)
        partial = {"rejected_log_records": 1, "error_message": "too old"} if manner == "partial" else None
        return self.answer(200, logs.ExportLogsServiceResponse(partial_success=partial).SerializeToString())

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
