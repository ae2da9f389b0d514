import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Hub(BaseHTTPRequestHandler):
    """It closes each connection, so that every request must connect within its own timeout."""

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "a" * 40, "ETag": '"abc"', "Content-Length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"{}")


def test_a_download_works_with_timeouts_of_many_years(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_ETAG_TIMEOUT": "2000000000",
            "HF_HUB_DOWNLOAD_TIMEOUT": "2000000000",
        }
        code = "from grillo_tasks.text import hub; hub.hf_hub_download('a/b', 'config.json', local_dir='.')"
        ran = subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, capture_output=True)
        server.shutdown()
    assert ran.returncode == 0, ran.stderr.decode()
    assert (tmp_path / "config.json").read_text() == "{}"
