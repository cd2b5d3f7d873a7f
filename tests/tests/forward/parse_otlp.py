"""Parses a request with the protocol's generated code, which refuses unknown fields, and prints its one record."""

import json
import pathlib
import sys

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

request = json_format.Parse(pathlib.Path(sys.argv[1]).read_text(), ExportLogsServiceRequest())
[resource] = request.resource_logs
[scope] = resource.scope_logs
[record] = scope.log_records
attributes = [*resource.resource.attributes, *record.attributes]
fields = {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in attributes}
fields.update(body=record.body.string_value, severity=record.severity_number, time=record.time_unix_nano)
print(json.dumps(fields))
