"""`data fetch` against a server on loopback."""

import hashlib
import json
import os
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from support import CONFIGS, Case

CONTENT = b"arch,accuracy\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.requests.append(name)
        self.send_response({"moved": 302, "missing": 404}.get(name, 200))
        body = {"wrong": CONTENT.upper(), "long": CONTENT * 2}.get(name, CONTENT)
        self.send_header("Location", "/plain")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        cut = name == "cut" or (name == "flaky" and self.server.requests.count(name) == 1)
        self.wfile.write(body[:100] if cut else body)

    def log_message(self, *_):
        pass


class Fetch(Case):
    def setUp(self):
        super().setUp()
        self.server = self.enterContext(HTTPServer(("127.0.0.1", 0), Handler))
        self.server.requests = []
        threading.Thread(target=self.server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        self.addCleanup(self.server.shutdown)

    def fetch(self, *files, name="set", status=0):
        source = {
            "holds": "Rows",
            "licence": "CC0",
            "citation": "A test",
            "url": f"http://127.0.0.1:{self.server.server_port}/",
        }
        source["files"] = dict.fromkeys(files, [len(CONTENT), hashlib.sha256(CONTENT).hexdigest()])
        (self.folder / "catalogue.json").write_text(json.dumps({"version": 1, "sources": {"set": source}}))
        return self.archcast(
            "data",
            "fetch",
            name,
            "--catalogue",
            "catalogue.json",
            status=status,
            ARCHCAST_DATA="data",
            no_proxy="127.0.0.1",
        )

    def test_follows_redirects_retries_and_skips_what_it_has(self):
        files = ["plain", "deep/moved", "flaky"]
        self.assertIn("Licence: CC0\n  Cite: A test\n  Downloaded 3 of 3", self.fetch(*files).stdout)
        for name in files:
            self.assertEqual((self.folder / "data/set" / name).read_bytes(), CONTENT)
        self.server.requests.clear()
        self.fetch(*files)
        self.assertEqual(self.server.requests, [])
        (self.folder / "data/set/plain").write_text("mine")
        self.assertIn("differs from the catalogue", self.fetch(*files, status=2).stderr)
        self.assertEqual((self.folder / "data/set/plain").read_text(), "mine")

    def test_leaves_no_partial_or_wrong_file(self):
        for name, cause in {"cut": "cannot download", "wrong": "SHA-256", "long": "larger", "missing": "404"}.items():
            self.assertIn(cause, self.fetch(name, status=1).stderr)
        self.assertIn("outside its folder", self.fetch("../../plain", status=2).stderr)
        self.assertIn('did you mean "set"', self.fetch("plain", name="sets", status=2).stderr)
        self.assertEqual([path.name for path in self.folder.rglob("*") if path.is_file()], ["catalogue.json"])

    def test_the_catalogue_describes_the_public_data(self):
        sources = json.loads((CONFIGS.parent / "datasets/catalogue.json").read_text())["sources"]
        self.assertEqual(json.loads(self.archcast("data", "fetch", "--json").stdout).keys(), sources.keys())
        for name, source in sources.items():
            folder = Path(os.environ.get("ARCHCAST_DATA", self.folder)) / name
            for file, (size, digest) in source["files"].items() if folder.exists() else []:
                content = (folder / file).read_bytes()
                self.assertEqual((len(content), hashlib.sha256(content).hexdigest()), (size, digest), file)


if __name__ == "__main__":
    unittest.main()
