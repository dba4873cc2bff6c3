"""Workers in SLURM jobs, around a scheduler in this process.

dask-jobqueue writes the job script, so a site's `jobqueue.yaml` applies. The jobs are kept up here,
because its `SLURMCluster` never notices one that ends before its workers have connected.
"""

import logging
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
import psutil
from dask.utils import parse_bytes
from distributed import Client, LocalCluster, Security

from ensdist.clusters.scheduler import start_scheduler
from ensdist.errors import InputError, suggest

log = logging.getLogger(__name__)

_LOGS = Path("slurm-logs")
_DEFAULT_CORES = 4
_DEFAULT_BYTES_A_CORE, _MIN_BYTES_A_CORE = 2 * 2**30, 200 * 10**6
#: Everyone on a site shares the controller, so it is asked seldom, and only about idle jobs.
_POLL_SECONDS = 10.0
_COMMAND_SECONDS = 120.0
#: After so many jobs in a row that ended without a worker, no more are submitted.
_MAX_DUDS = 3


@dataclass(frozen=True)
class Slurm:
    """What is None is taken from `jobqueue.slurm` in Dask's configuration, if it is there."""

    jobs: int = 4
    cores: int | None = None
    memory: str | None = None
    walltime: str | None = None
    queue: str | None = None
    account: str | None = None
    interface: str | None = None

    def __post_init__(self) -> None:
        if not (find_spec("dask_jobqueue") and find_spec("cryptography")):
            raise InputError(
                "--cluster slurm needs the 'slurm' extra. Install it with: "
                "pip install dask-jobqueue cryptography"
            )
        if not shutil.which("sbatch"):
            raise InputError(
                "--cluster slurm: there is no sbatch on the PATH. Give this command on the "
                "cluster's login node, after any 'module load' that SLURM needs there."
            )

    @contextmanager
    def connect(self) -> Iterator[Client]:
        import dask_jobqueue  # noqa: F401  (brings its part of Dask's configuration)

        cores, memory = self._size()
        security = Security.temporary()
        with ExitStack() as stack:
            link = {"distributed.dashboard.link": "http://127.0.0.1:{port}/status"}
            stack.enter_context(dask.config.set(link))
            interface = self.interface or _configured("interface")
            cluster = stack.enter_context(_scheduler(interface, security))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            # Dask's own guess is the address that faces the internet, which nodes often cannot see.
            by_name = f"tls://{socket.gethostname()}:{cluster.scheduler.port}"
            address = cluster.scheduler_address if interface else by_name
            script = _job_script(address, security, cores, memory)
            fleet = stack.enter_context(closing(_Fleet(client, script, self._sbatch_options())))
            fleet.keep(self.jobs)
            try:
                yield client
            except InputError:
                if not fleet.gave_up:
                    raise
                raise InputError(
                    f"SLURM's jobs end before their workers reach {address}; their logs are in "
                    f"{_LOGS}/. The nodes must see this folder and {sys.executable}, and may need "
                    "another --interface. Finished trials are saved, and the same command resumes."
                ) from None

    def _size(self) -> tuple[int, int]:
        """The cores and bytes of one job."""
        cores = self.cores or _configured("cores") or _DEFAULT_CORES
        memory = self.memory or _configured("memory") or cores * _DEFAULT_BYTES_A_CORE
        with suppress(ValueError):
            if (size := parse_bytes(memory)) >= cores * _MIN_BYTES_A_CORE:
                return cores, size
        raise InputError(
            f"--memory {memory}: give the memory of a whole job with its unit, and at least "
            f"{_MIN_BYTES_A_CORE // 10**6}MB for each core, such as {2 * cores}GB."
        )

    def _sbatch_options(self) -> list[str]:
        """Arguments, not lines of the script, so that no shell ever reads what a user typed."""
        given = {"partition": self.queue, "account": self.account, "time": self.walltime}
        return [f"--{option}={value}" for option, value in given.items() if value]


def _configured(key: str) -> Any:
    return dask.config.get(f"jobqueue.slurm.{key}")


def _scheduler(interface: str | None, security: Security) -> LocalCluster:
    known = [
        name
        for name, addresses in psutil.net_if_addrs().items()
        if any(address.family == socket.AF_INET for address in addresses)
    ]
    if interface and interface not in known:
        raise InputError(
            f"--interface {interface}: this host has no such network. {suggest(interface, known)}"
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Couldn't detect a suitable IP address")
        host = None if interface else "0.0.0.0"
        return start_scheduler(host=host, interface=interface, security=security)


def _job_script(address: str, security: Security, cores: int, memory: int) -> str:
    from dask_jobqueue.slurm import SLURMJob

    # SLURM shows a script only to its owner and the operators, and a killed run leaves no key file.
    tls = security.get_tls_config_for_role("worker")
    secrets = {"CA_FILE": tls["ca_file"], "WORKER__CERT": tls["cert"], "WORKER__KEY": tls["key"]}
    exports = [
        f"export DASK_DISTRIBUTED__COMM__TLS__{name}={shlex.quote(pem)}"
        for name, pem in secrets.items()
    ]
    # SLURM watches the memory. Dask would pause a worker near its limit, with trials pinned to it.
    arguments = ["--memory-limit=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    return SLURMJob(
        shlex.quote(address),
        name='"job-$SLURM_JOB_ID"',
        cores=cores,
        processes=cores,
        memory=memory,
        interface="",  # each worker takes the one that leads to the scheduler
        python=_configured("python") or f"{shlex.quote(sys.executable)} -P",
        job_script_prologue=[*_configured("job-script-prologue"), *exports],
        worker_extra_args=[*arguments, *_configured("worker-extra-args")],
    ).job_script()


class _Fleet:
    """Keeps a number of jobs in SLURM's queue. Where that is hopeless, it closes the client."""

    def __init__(self, client: Client, script: str, options: Sequence[str]) -> None:
        self._client, self._script, self._options = client, script, options
        self._name = f"ensdist-{uuid.uuid4().hex[:8]}"
        #: The id of each job, and whether a worker of it has ever connected.
        self._jobs: dict[str, bool] = {}
        self._duds = 0
        self._closing = threading.Event()
        self._keeper: threading.Thread | None = None
        self.gave_up = False

    def keep(self, size: int) -> None:
        """Submit the first jobs, which SLURM may refuse, and replace them from then on."""
        try:
            _LOGS.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make {_LOGS.absolute()} for the jobs' logs: {error.strerror}. Give the "
                "command in a folder that you and the nodes can write to."
            ) from None
        try:
            self._fill(size)
        except InputError as error:
            raise InputError(
                f"{error} Check --queue, --account, --walltime, --cores, --memory and --jobs "
                "against what 'sinfo -l' offers."
            ) from None
        log.info("%-12s%d submitted as %s, with logs in %s/", "SLURM jobs", size, self._name, _LOGS)
        self._keeper = threading.Thread(target=self._tend, args=(size,), daemon=True)
        self._keeper.start()

    def close(self) -> None:
        self._closing.set()
        if self._keeper:
            self._keeper.join()
        try:
            _call("scancel", f"--name={self._name}")
        except InputError as error:
            if self._jobs:
                log.warning("%s Cancel the jobs with: scancel --name=%s", error, self._name)

    def _tend(self, size: int) -> None:
        while not self._closing.wait(_POLL_SECONDS):
            try:
                self._forget_ended()
                if self._duds < _MAX_DUDS:
                    self._fill(size)
                elif not self._jobs:
                    self.gave_up = True
                    self._client.close()
                    return
            except (InputError, OSError) as error:  # controllers restart, and quotas free up
                log.warning("%s It will be tried again.", error)

    def _fill(self, size: int) -> None:
        logs = [f"--{stream}={_LOGS}/%j.log" for stream in ("output", "error")]
        options = ["--parsable", f"--job-name={self._name}", *logs, *self._options]
        while len(self._jobs) < size and not self._closing.is_set():
            receipt = _call("sbatch", *options, script=self._script)  # ID or ID;CLUSTER
            self._jobs[receipt.split()[-1].partition(";")[0]] = False

    def _forget_ended(self) -> None:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        working = {str(worker["name"]).removeprefix("job-").partition("-")[0] for worker in workers}
        for job in working & self._jobs.keys():
            if not self._jobs[job]:
                self._jobs[job], self._duds = True, 0
        if not (idle := self._jobs.keys() - working):
            return
        queued = _call("squeue", "--all", "--noheader", "--format=%A", f"--name={self._name}")
        for job in sorted(idle - set(queued.split())):
            if not self._jobs.pop(job):
                self._duds += 1
                log.warning("SLURM job %s ended without a worker. See %s/%s.log", job, _LOGS, job)


def _call(*command: str, script: str = "") -> str:
    try:
        result = subprocess.run(
            command, input=script, capture_output=True, text=True, timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{command[0]} failed: {error}.") from None
    if result.returncode:
        raise InputError(f"{command[0]} failed: {' '.join(result.stderr.split()).rstrip('.')}.")
    return result.stdout
