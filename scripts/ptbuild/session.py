# SPDX-License-Identifier: GPL-2.0
"""One run of a guest. Host and guest talk through files in a control folder (see guest-init)."""

import codecs
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from . import cache, initramfs
from .machine import Machine, Request
from .monitor import Monitor
from .steps import Failure, say

TIMED_OUT, DIED = 124, 125
POLL_SECONDS = 0.05
CRASH_KERNEL = "crashkernel=160M"
SAVE_VMCORE = "makedumpfile -c -d 31 --message-level 4 /proc/vmcore /out/vmcore"


def _escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def _folder(tag: str, path: Path, options: str = "") -> list[str]:
    return ["-fsdev", f"local,id={tag},path={_escaped(path)},security_model=none,"
            f"multidevs=remap{options}",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


class Tail:
    """The text that a file has gained."""

    def __init__(self, path: Path) -> None:
        path.write_bytes(b"")
        self._path, self._offset = path, 0

    def read(self) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            data = file.read()
        self._offset += len(data)
        return data


class Session:
    def __init__(self, request: Request, machine: Machine, kernel: Path, control: Path) -> None:
        self.request, self.machine, self.kernel, self.control = request, machine, kernel, control
        self.out = request.out or control
        self.out.mkdir(parents=True, exist_ok=True)
        self.console = Tail(self.out / "console.log")
        self.streams = [(Tail(control / "stdout"), sys.stdout),
                        (Tail(control / "stderr"), sys.stderr)]
        self.triggers = list(request.on)
        self.unmatched = b""
        self.then = request.then
        self.printed_at_reset: int | None = None

    def _prepare(self) -> None:
        request, control = self.request, self.control
        initramfs.write(control / "initramfs", self.machine, self.kernel)
        (control / "command").write_text(request.command)
        visible = [cache.CHECKOUT, cache.ROOT] if self.machine.host_root else []
        (control / "visible").write_text("".join(f"{path}\n" for path in visible))
        if self.machine.variables:
            shutil.copyfile(self.machine.variables, control / "variables")
        if request.share:
            (control / "share").write_text(str(request.share))
        if request.kdump:
            (self.out / "vmcore").unlink(missing_ok=True)
            (control / "crash-kernel").write_text(str(self.kernel / "image"))
            (control / "capture").write_text(request.capture or SAVE_VMCORE)
        if request.out:
            (request.out / "vmlinux").unlink(missing_ok=True)
        if request.out and not request.package:
            try:
                (request.out / "vmlinux").hardlink_to(self.kernel / "vmlinux")
            except OSError:
                shutil.copy(self.kernel / "vmlinux", request.out)

    def _argv(self, monitor: int) -> list[str]:
        request = self.request
        append = [self.machine.append, "panic=-1", CRASH_KERNEL if request.kdump else "",
                  request.append]
        argv = [*self.machine.argv, "-nodefaults", "-nic", "none", "-display", "none", "-S",
                "-smp", str(request.smp), "-m", str(request.mem),
                "-action", "reboot=shutdown,shutdown=pause",
                "-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor,mode=control",
                "-chardev", f"file,id=console,append=on,path={_escaped(self.out / 'console.log')}",
                "-serial", "chardev:console", "-kernel", str(self.kernel / "image"),
                "-initrd", str(self.control / "initramfs"),
                "-append", " ".join(filter(None, append)),
                *_folder("control", self.control), *_folder("out", self.out)]
        # At 8 ns an instruction, the guest's time runs about as fast as the host's.
        argv += ["-accel", "tcg,thread=multi"] if request.parallel else ["-icount", "shift=3"]
        if self.machine.host_root:
            argv += _folder("host", Path("/"), ",readonly=on")
        if self.machine.variables:
            argv += ["-drive", f"if=pflash,format=raw,file={_escaped(self.control / 'variables')}"]
        if request.share:
            argv += _folder("share", request.share)
        if request.disk:
            argv += ["-drive", f"id=disk,if=virtio,format=raw,file={_escaped(request.disk)}"]
        if request.ram:
            argv += ["-object", f"memory-backend-file,id=ram,size={request.mem}M,share=on,"
                     f"mem-path={_escaped(request.ram)}", "-machine", "memory-backend=ram"]
        return argv + request.qemu

    def _relay(self) -> None:
        for tail, stream in self.streams:
            stream.buffer.write(tail.read())
            stream.buffer.flush()

    def _tell(self, monitor: Monitor, command: str) -> None:
        if reply := monitor.human(command).strip():
            say(reply)

    def _triggered_end(self, monitor: Monitor) -> bool:
        """Runs the --on commands whose text has appeared, in their order."""
        self.unmatched += self.console.read() if self.triggers else b""
        while self.triggers and self.triggers[0][0].encode() in self.unmatched:
            text, command = self.triggers.pop(0)
            self.unmatched = self.unmatched.partition(text.encode())[2]
            if command == "end":
                return True
            self._tell(monitor, command)
        return False

    def _boot_again(self, monitor: Monitor) -> None:
        (self.control / "command").write_text(self.then or "")
        (self.control / "status").unlink(missing_ok=True)
        self.then = None
        monitor.call("set-action", {"reboot": "reset"})
        monitor.call("system_reset")
        # A guest can ask for its reset more than once before it is stopped.
        while not monitor.closed and all(event["event"] != "RESET" for event in monitor.events(1)):
            pass
        self.printed_at_reset = (self.out / "console.log").stat().st_size
        monitor.call("cont")

    def _catch_resets_again(self, monitor: Monitor) -> None:
        """SeaBIOS answers a warm reset with one of its own, so wait for the kernel to speak."""
        printed = self.printed_at_reset
        if printed is not None and (self.out / "console.log").stat().st_size > printed:
            self.printed_at_reset = None
            monitor.call("set-action", {"reboot": "shutdown"})

    def _supervise(self, monitor: Monitor) -> str:
        """Follows the guest to its end, and says what that was."""
        deadline = time.monotonic() + self.request.timeout
        monitor.call("qmp_capabilities")
        monitor.call("cont")
        while not monitor.closed:
            for event in monitor.events(POLL_SECONDS):
                if event["event"] == "SUSPEND":
                    monitor.call("system_wakeup")
                elif event["event"] == "SHUTDOWN":
                    if "reset" not in event["data"]["reason"]:
                        return "powered off"
                    if self.then is None:
                        return "reset"
                    self._boot_again(monitor)
                    break
            self._catch_resets_again(monitor)
            self._relay()
            if self._triggered_end(monitor):
                return "ended"
            if time.monotonic() > deadline:
                return "timed out"
        raise Failure("QEMU ended by itself")

    def _run_qemu(self) -> str:
        ours, theirs = socket.socketpair()
        with ours, subprocess.Popen(self._argv(theirs.fileno()), stdin=subprocess.DEVNULL,
                                    pass_fds=[theirs.fileno()], cwd=self.out) as qemu:
            theirs.close()
            monitor = Monitor(ours)
            try:
                end = self._supervise(monitor)
                for command in ("stop", *self.request.at_end):
                    self._tell(monitor, command)
                monitor.call("quit")
                qemu.wait()
            finally:
                qemu.kill()
        self._relay()
        return end

    def _complain(self, problem: str) -> None:
        lines = (self.out / "console.log").read_text(errors="replace").splitlines()
        last = codecs.encode("\n".join(lines[-20:]), "unicode_escape").decode()
        say(f"vm: {problem}. Its console ends with:\n" + last.replace("\\n", "\n"))

    def run(self) -> int:
        self._prepare()
        end = self._run_qemu()
        if end == "timed out":
            self._complain(f"the guest hung, and was ended after {self.request.timeout:g} s")
            return TIMED_OUT
        if end == "ended":
            return 0
        if self.then is not None:
            self._complain("the guest did not reset, so the command of --then did not run")
            return DIED
        captures = self.request.kdump and self.request.then is None
        status = self.control / ("captured" if captures else "status")
        if status.exists():
            return int(status.read_text())
        self._complain("the guest saved no vmcore" if captures
                       else f"the guest {end} before its command had finished")
        return DIED
