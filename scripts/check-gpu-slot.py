#!/usr/bin/env python3
"""Checks the BOINC app on a real NVIDIA card, by playing the client. It needs no BOINC.

    scripts/check-gpu-slot.py PROGRAM FULL_UNIT SHORT_UNIT

FULL_UNIT must keep the card busy for half a second, and SHORT_UNIT one core for five seconds.
"""

import mmap
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

PATIENCE_S = 300
ORDERS, STATUS = 0, 5120
failures = 0


def check(holds: object, claim: str) -> None:
    global failures
    failures += not holds
    print("PASS" if holds else "FAIL", claim, flush=True)


class Task:
    """A slot and its output, laid out as the client does."""

    def __init__(self, project: Path, name: str, unit: str) -> None:
        self.project, self.output = project, project / f"{name}_0_0"
        self.slot = project.parent.parent / "slots" / name
        self.slot.mkdir(parents=True)
        shutil.copy(unit, project / name)
        for logical, physical in [("work_unit.sah", name), ("result.sah", self.output.name)]:
            link = f"<soft_link>../../projects/{project.name}/{physical}</soft_link>\n"
            (self.slot / logical).write_text(link)

    def start(self, gpu: int | None = None, cpus: float = 0.1, flags: Sequence[str] = ()) -> "Task":
        """Starts an episode with the home folder hidden, as Debian's service does."""
        (self.slot / "init_data.xml").write_text(f"""<app_init_data>
<authenticator>secret</authenticator>
<project_dir>{self.project}</project_dir>
<client_pid>{os.getpid()}</client_pid>
<shm_key>-1</shm_key>
<checkpoint_period>60.000000</checkpoint_period>
<gpu_type>{"" if gpu is None else "NVIDIA"}</gpu_type>
<gpu_device_num>{-1 if gpu is None else gpu}</gpu_device_num>
<ncpus>{cpus:f}</ncpus>
</app_init_data>
""")
        (self.slot / "boinc_mmap_file").write_bytes(bytes(8192))
        with open(self.slot / "boinc_mmap_file", "r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)
        environment = {k: v for k, v in os.environ.items() if not k.startswith("CUDA_CACHE")}
        self.started, self.peak_mib = time.monotonic(), 0
        with open(self.slot / "stderr.txt", "a") as log:
            self.process = subprocess.Popen(
                [f"../../projects/{self.project.name}/app", *flags],
                cwd=self.slot,
                env={**environment, "HOME": os.devnull},
                stdout=subprocess.DEVNULL,
                stderr=log,
            )
        return self

    def until(self, holds: Callable[[], bool]) -> float:
        """Waits until something holds or the episode ends, and gives the episode's age."""
        while not holds() and self.process.poll() is None:
            if time.monotonic() - self.started > PATIENCE_S:
                self.process.kill()
            facts = Path(f"/proc/{self.process.pid}/status").read_text()
            peak = re.search(r"VmHWM:\s*(\d+)", facts)
            self.peak_mib = int(peak[1]) >> 10 if peak else self.peak_mib
            time.sleep(0.002)
        return time.monotonic() - self.started

    def wait(self) -> float:
        return self.until(lambda: False)

    def until_past(self, pairs: float) -> float:
        return self.until(lambda: self.pairs_done() > pairs)

    def quit(self) -> float:
        asked = time.monotonic() - self.started
        self.memory[ORDERS + 1 : ORDERS + 9] = b"<quit/>\0"
        self.memory[ORDERS] = 1
        return self.wait() - asked

    def read(self, name: str) -> str:
        path = self.slot / name
        return path.read_text() if path.exists() else ""

    def status(self, field: str) -> float:
        found = re.search(f"<{field}>(.*?)<".encode(), self.memory[STATUS : STATUS + 1024])
        self.memory[STATUS] = 0
        return float(found[1]) if found else 0

    def pairs_done(self) -> int:
        found = re.search(r'"next_pair":(\d+)', self.read("state.sah"))
        return int(found[1]) if found else 0

    def result(self) -> bytes | None:
        """The output's bytes, if the task has succeeded."""
        if self.process.returncode == 0 and self.read("boinc_finish_called") == "0\n":
            return self.output.read_bytes()
        print(self.read("stderr.txt"))
        return None

    def check_moved(self, backends: list[str], expected: bytes | None) -> None:
        log = self.read("stderr.txt")
        restart = re.search(r"Restarted at ([\d.]+)", log)
        percent = float(restart[1]) if restart else 0
        moved = re.findall(r"Searching on (cuda|cpu)", log) == backends and 0 < percent < 100
        same = expected is not None and self.result() == expected
        check(moved and same, f"{' to '.join(backends)} at {percent}% gives the same bytes")


def main(data: Path, program: str, full_unit: str, short_unit: str) -> None:
    project = data / "projects" / "example.org"
    project.mkdir(parents=True)
    shutil.copy(program, project / "app")
    cores = len(os.sched_getaffinity(0))

    def cached() -> dict[Path, int]:
        files = (project / "waterhole_kernel_cache").rglob("*")
        return {f: f.stat().st_size for f in files if f.is_file() and f.name != "index"}

    # The CPU's shares are done while the driver compiles the kernels.
    cold = Task(project, "cold", full_unit).start(gpu=0)
    on_cpu = Task(project, "on_cpu", short_unit).start(cpus=max(1, cores - 3))
    to_gpu = Task(project, "to_gpu", short_unit).start(cpus=1)
    to_gpu.until(lambda: to_gpu.status("fraction_done") > 0.05)
    maps = Path(f"/proc/{to_gpu.process.pid}/maps")
    check(maps.exists() and "libcuda" not in maps.read_text(), "a CPU task loads no driver")
    to_gpu.quit()
    cold_s, expected, compiled = cold.wait(), cold.result(), cached()
    on_cpu.wait()
    searched = re.findall("Searching on cuda.*", cold.read("stderr.txt"))
    done = expected and searched and cold.status("fraction_done") == 1
    check(done, f"a slot runs as a GPU task: {searched}")

    query = "nvidia-smi --id=0 --query-gpu=memory.used --format=csv,noheader,nounits -lms 50"
    with subprocess.Popen(["stdbuf", "-oL", *query.split()], stdout=subprocess.PIPE) as meter:
        assert meter.stdout
        idle_mib = int(meter.stdout.readline())
        warm = Task(project, "warm", full_unit).start(gpu=0)
        warm_s = warm.wait()
        meter.terminate()
        card_mib = max(map(int, meter.stdout.read().split()), default=idle_mib) - idle_mib
    print(f"Peak MiB: {card_mib} on the card, {warm.peak_mib} on the host ({cold.peak_mib} cold)")
    check(
        compiled and cached() == compiled and warm_s < cold_s and warm.result() == expected,
        f"with no home folder, {len(compiled)} cached files ({sum(compiled.values()) >> 10} KiB)"
        f" cut a task from {cold_s:.1f} s to {warm_s:.1f} s"
        f" ({warm.status('current_cpu_time'):.1f} s of CPU time)",
    )

    to_gpu.start(gpu=0).wait()
    to_gpu.check_moved(["cpu", "cuda"], on_cpu.result())

    # A late quit leaves the CPU little to do, but may cross the finish.
    for share in [0.6, 0.4, 0.1]:
        to_cpu = Task(project, f"to_cpu_{share}", full_unit)
        to_cpu.start(gpu=0, flags=["--checkpoint-period", "0"])
        to_cpu.until_past(share * warm.pairs_done())
        quit_s = to_cpu.quit()
        if not to_cpu.output.exists():
            break
    left = to_cpu.process.returncode == 0 and not to_cpu.read("boinc_finish_called")
    check(left and quit_s < 2, f"a GPU task quits in {quit_s:.2f} s")
    to_cpu.start(cpus=cores).wait()
    to_cpu.check_moved(["cuda", "cpu"], expected)

    missing = Task(project, "missing", short_unit).start(gpu=99)
    missing.wait()
    reason = missing.read("boinc_temporary_exit")
    check("GPU 99" in reason and not missing.output.exists(), f"a missing card waits: {reason!r}")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
    sys.exit(failures > 0)
