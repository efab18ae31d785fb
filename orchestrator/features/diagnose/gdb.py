"""Running a script under gdb, and what gdb then says."""

import re
import shlex
import shutil
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from signal import Signals

from orchestrator.envs import programs
from orchestrator.features.diagnose.frames import DEEPEST
from orchestrator.features.diagnose.probe import CellProber, ProbeRun, scratch_of, with_readable
from orchestrator.process.runner import Launch
from orchestrator.process.sandbox import installation_of

_LOG = "gdb.log"
_STOP = "@stop"
_THREADS = "@threads"
_TIME_TO_PRINT = 120
_SLOWER = 3
FAULTS = (
    Signals.SIGSEGV,
    Signals.SIGBUS,
    Signals.SIGABRT,
    Signals.SIGILL,
    Signals.SIGFPE,
    Signals.SIGTRAP,
)
_FAULT_NAMES = [fault.name for fault in FAULTS]
_FATAL = re.compile(rf"terminated with signal (?:{'|'.join(_FAULT_NAMES)})\b")

# Nothing of the user's or the script's is loaded into gdb, and it asks no server for symbols.
_OPTIONS = ("-nx", "-batch", "-iex", "set auto-load off")
_SETUP = f"""
set width 0
set print frame-arguments presence
set print frame-info location-and-address
set logging file {_LOG}
set logging redirect on
set logging on
set disable-randomization off
set auto-solib-add off
unset environment LINES
unset environment COLUMNS
handle all nostop noprint pass
define report
  sharedlibrary
  echo \\n{_STOP}\\n
  info proc mappings
  backtrace {DEEPEST}
end
"""
_FOLLOW_CHILDREN = """
set detach-on-fork off
set schedule-multiple on
"""
# A runtime may handle a fault and go on, so each is reported and passed on. gdb ends as the script
# did, so that the run is judged as any other. The signal is noted at each fault, because gdb
# can lose a process whose threads are dying, and then gives up.
_AT_EACH_FAULT = f"""
catch signal {" ".join(_FAULT_NAMES)}
run
while 1
  if $_thread
    eval "shell echo %d > signal", $_siginfo.si_signo
    report
  else
    inferior 1
    if !$_thread
      loop_break
    end
  end
  continue
end
if $_isvoid($_exitsignal)
  shell rm -f signal
  quit $_exitcode
end
eval "shell echo %d > signal", $_exitsignal
"""
_WHEN_STOPPED = f"""
catch signal SIGSTOP
run
thread 1
report
echo \\n{_THREADS}\\n
thread apply all backtrace 40
delete
signal {{signal}}
"""
_END_ALIKE = 'code=$?; if [ -s signal ]; then kill -"$(cat signal)" $$; fi; exit $code'


@dataclass(frozen=True)
class Session:
    run: ProbeRun
    stop: str
    """gdb's report of the fault or the hang. Empty if it saw neither."""
    threads: str = ""


def find(prober: CellProber) -> Path:
    """Raises EnvError."""
    with prober.engine.task("gdb") as task:
        return programs.find("gdb", "gdb", prober.engine.installer.cache, task).resolve()


def _debug(
    prober: CellProber, commands: str, *, first: str = "", timeout: float
) -> tuple[ProbeRun, str]:
    """`first` is shell code for the process that then becomes the script."""
    gdb = find(prober)

    def prepare(launch: Launch) -> Launch:
        scratch = scratch_of(launch)
        start = f"cd {shlex.quote(str(launch.cwd))}\n{first}\nexec {shlex.join(launch.argv)}\n"
        (scratch / "start.sh").write_text(start, encoding="utf-8", errors="surrogateescape")
        (scratch / "commands.gdb").write_text(_SETUP + commands, encoding="utf-8")
        debugger = [str(gdb), *_OPTIONS, "-x", "commands.gdb", "--args", "/bin/sh", "start.sh"]
        argv = ["/bin/sh", "-c", f"{shlex.join(debugger)}; {_END_ALIKE}"]
        launch = with_readable(launch, installation_of(gdb))
        return replace(launch, argv=argv, cwd=scratch)

    run = prober.script(
        prepare, cell=replace(prober.cell, timeout=timeout, references=()), leaves=_LOG
    )
    return run, run.left.get(_LOG, "")


def at_crash(prober: CellProber, *, children: bool) -> Session:
    """With `children`, the crash may be in any process that the script starts."""
    commands = _FOLLOW_CHILDREN + _AT_EACH_FAULT if children else _AT_EACH_FAULT
    run, log = _debug(prober, commands, timeout=_SLOWER * prober.cell.timeout + _TIME_TO_PRINT)
    return Session(run, _fatal_stop(log))


def _fatal_stop(log: str) -> str:
    """gdb's own breakpoints in the loader are caught as SIGTRAP. One process may meet them between
    another's fault and its end, so they count only if a SIGTRAP ended something."""
    is_a_trap = "terminated with signal SIGTRAP" in log
    last = fatal = ""
    for before, stop in pairwise(log.split(f"\n{_STOP}\n")):
        if "\n#0 " in stop and (is_a_trap or "(signal SIGTRAP)" not in before):
            last = stop
        if _FATAL.search(stop):
            fatal = last
    return fatal or last


def at_time_limit(prober: CellProber, backtrace_signal: int) -> Session:
    """The script is then sent the signal, so that its runtime shows the same moment."""
    limit = prober.cell.timeout
    sleep = shlex.quote(shutil.which("sleep") or "sleep")
    timer = f"( ({sleep} {limit:f}; kill -STOP $$) & )"
    commands = _WHEN_STOPPED.format(signal=backtrace_signal)
    run, log = _debug(prober, commands, first=timer, timeout=limit + _TIME_TO_PRINT)
    _, _, report = log.partition(f"\n{_STOP}\n")
    stop, _, threads = report.partition(f"\n{_THREADS}\n")
    return Session(run, stop, threads)


def demangle(prober: CellProber, symbols: list[str]) -> dict[str, str]:
    """Raises EnvError. A symbol that gdb cannot read is left out."""
    gdb = find(prober)
    commands = []
    for symbol in symbols:
        commands += ["-ex", f"echo \\n{symbol}\\t", "-ex", f"demangle -l c++ -- {symbol}"]
    run = prober.tool([gdb, *_OPTIONS, *commands], readable=installation_of(gdb))
    return dict(re.findall(r"^(\w+)\t(.+)$", run.stdout, re.MULTILINE))
