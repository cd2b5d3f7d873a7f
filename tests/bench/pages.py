"""Times the web pages of a scratch folder's store."""

import json
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from scratch import Scratch


class Pages:
    def __init__(self, place: Scratch, binary: Path) -> None:
        web = place.start([binary, "web"])
        place.wait_for(web, b"\n")
        self.top, self.token = web.output.decode().split()[0].split("?")
        self.newest = json.loads(place.run([binary, "list", "-n1", "--json"]).output)[0]["id"]

    def load(self, path: str) -> float:
        """In milliseconds. The token is appended to `path`."""
        opener, start = build_opener(ProxyHandler({})), time.time_ns()
        with opener.open(self.top + path + self.token) as page:
            page.read()
        return (time.time_ns() - start) / 1e6

    def load_newest(self) -> float:
        return self.load(f"report/{self.newest}?")
