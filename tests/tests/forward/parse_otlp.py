"""Parses a request with the protocol's generated code, and prints its one record. The file's suffix is its encoding."""

import json
import pathlib
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

path = pathlib.Path(sys.argv[1])
if path.suffix == ".json":
    # This refuses unknown fields.
    request = json_format.Parse(path.read_text(), ExportLogsServiceRequest())
else:
    request = ExportLogsServiceRequest.FromString(path.read_bytes())
    request.DiscardUnknownFields()
    assert request.ByteSize() == path.stat().st_size, "some fields are unknown"
[resource] = request.resource_logs
[scope] = resource.scope_logs
[record] = scope.log_records
attributes = [*resource.resource.attributes, *record.attributes]
fields = {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in attributes}
fields.update(body=record.body.string_value, severity=record.severity_number, time=record.time_unix_nano)
print(json.dumps(fields))
