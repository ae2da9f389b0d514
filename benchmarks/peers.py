"""Timing Mem0 and LangMem, which run in an environment of their own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.figures import confirm
from benchmarks.rig import IN_FLIGHT, PEERS, Rig

PROCESSES = 2
"""As many as Grillo has."""
QUIET = {"MEM0_TELEMETRY": "False", "LANGSMITH_TRACING": "false", "OPENAI_API_KEY": "unused", "OMP_NUM_THREADS": "1"}


def rate(rig: Rig, name: str, days: Sequence[str], database_url: str = "") -> tuple[float, dict[str, float]]:
    """Days a second, and CPU milliseconds a day. The processes share the days and the calls in flight."""
    confirm("the peers are installed (`make .peers/.installed`)", (PEERS / "python").exists())
    with ExitStack() as stack:
        running = []
        for index in range(PROCESSES):
            home = stack.enter_context(tempfile.TemporaryDirectory(dir=rig.fleet.folder))
            job = {
                "peer": name,
                "number": index,
                "url": rig.model_url,
                "database_url": database_url,
                "import_paths": sys.path,
                "threads": IN_FLIGHT // PROCESSES,
                "days": days[index::PROCESSES],
            }
            Path(home, "job.json").write_text(json.dumps(job))
            process = subprocess.Popen(
                [PEERS / "python", "-P", Path(__file__).with_name("peer.py")],
                cwd=home,
                # None of the caller's keys, proxies or tracing.
                env=QUIET | {"HOME": home, "HF_HUB_CACHE": HF_HUB_CACHE},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdin and process.stdout
            running.append((process.stdin, process.stdout))
        for _, output in running:
            confirm(f"{name}'s start", output.readline(), "warm\n")
        rig.model_tally()
        with rig.measure(name) as spent:
            for start, _ in running:
                print(file=start, flush=True)
            spent_cpu = sum(float(output.readline()) for _, output in running)
        stored = sum(int(output.readline()) for _, output in running)
    confirm(f"{name}'s calls", rig.model_tally()["calls"], len(days))
    confirm(f"{name} stored a memory for 19 days in 20 ({stored} of {len(days)})", stored >= 0.95 * len(days))
    spent.cpu = {"peer": spent_cpu, "Postgres": spent.cpu["Postgres"], "model": spent.cpu["model"]}
    return len(days) / spent.seconds, spent.each(len(days))
