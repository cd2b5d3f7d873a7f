"""Runs Bugsink in the working directory, on loopback. Prints its DSN; /stored gives the events that it has digested."""

import json
import os
import pathlib
import sys
import wsgiref.simple_server

import django
from django.core.management import call_command

pathlib.Path("test_settings.py").write_text(f"""
from bugsink.settings.default import *
SECRET_KEY = "only for a test"
ALLOWED_HOSTS = ["127.0.0.1"]
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
SNAPPEA = {{"TASK_ALWAYS_EAGER": True, "WAKEUP_CALLS_DIR": {os.path.abspath("wakeup")!r}}}
BUGSINK = {{"PHONEHOME": False, "VALIDATE_ON_DIGEST": "strict", "INGEST_STORE_BASE_DIR": {os.path.abspath("in")!r}}}
DATABASES["default"]["OPTIONS"]["query_timeout"] = 120
""")
sys.path.insert(0, os.getcwd())
os.environ["DJANGO_SETTINGS_MODULE"] = "test_settings"


def main():
    django.setup()
    from bugsink.wsgi import application
    from events.models import Event
    from projects.models import Project

    def with_listing(environ, start_response):
        if environ["PATH_INFO"] != "/stored":
            return application(environ, start_response)
        start_response("200 OK", [])
        events = Event.objects.order_by("timestamp")
        return [json.dumps([{"issue": str(it.issue_id), "event": it.get_parsed_data()} for it in events]).encode()]

    call_command("migrate", verbosity=0)
    project = Project.objects.create(name="crashes")
    server = wsgiref.simple_server.make_server("127.0.0.1", 0, with_listing)
    print(f"http://{project.sentry_key.hex}@127.0.0.1:{server.server_port}/{project.id}", flush=True)
    server.serve_forever()


main()
