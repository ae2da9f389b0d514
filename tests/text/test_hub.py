import subprocess
import sys

from tests.support.platforms.faults import Reply
from tests.support.platforms.server import Server


class Hub(Server):
    """It closes each connection, so that every request must connect within its own timeout."""

    def answer(self, request):
        return Reply(200, b"{}", {"X-Repo-Commit": "a" * 40, "ETag": '"abc"', "Connection": "close"})


def test_a_download_works_with_timeouts_of_many_years(tmp_path):
    with Hub() as hub:
        environment = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_ETAG_TIMEOUT": "2000000000",
            "HF_HUB_DOWNLOAD_TIMEOUT": "2000000000",
        }
        code = "from grillo_tasks.text import hub; hub.hf_hub_download('a/b', 'config.json', local_dir='.')"
        ran = subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    assert (tmp_path / "config.json").read_text() == "{}"
