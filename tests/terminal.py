"""A program on a real pseudo-terminal. The tests, benchmarks and screenshots all use this."""

import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

TDTUI = (sys.executable, "-m", "tdtui")
QUERIES = re.compile(rb"\x1b\[[?<>=][\d;]*(\$p|u)")  # pyte would print these


def build_command(prelude):
    """Return a command that runs the Python source `prelude`, then tdtui, in one process."""
    return sys.executable, "-c", f"{prelude}\nfrom tdtui.cli.main import main\nmain()"


class Terminal:
    def __init__(self, *command, size=(80, 24), **env):
        self.master_fd, self.slave_fd = os.openpty()
        fcntl.ioctl(self.master_fd, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        self.output, self._parsed_byte_count = b"", 0
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        base = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES", "LC_CTYPE")}
        self.start_time = time.perf_counter()
        # In a session of its own, so that a hang-up sends it no signal: it must notice by itself.
        self.process = subprocess.Popen(
            command,
            stdin=self.slave_fd,
            stdout=self.slave_fd,
            stderr=self.slave_fd,
            env=base | {"LANG": "C.UTF-8", "TERM": "xterm-256color"} | env,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.slave_fd)

    def read(self, timeout):
        """Return whether any output arrived within `timeout` seconds."""
        if not select.select([self.master_fd], [], [], timeout)[0]:
            return False
        self.output += os.read(self.master_fd, 1 << 16)
        return True

    def send(self, keys):
        os.write(self.master_fd, keys if isinstance(keys, bytes) else keys.encode())

    def get_text(self):
        self._stream.feed(QUERIES.sub(b"", self.output[self._parsed_byte_count :]))
        self._parsed_byte_count = len(self.output)
        return "\n".join(self.screen.display)

    def expect(self, text, timeout=30):
        self.wait_until(lambda: text in self.get_text(), timeout)

    def wait_until(self, predicate, timeout=30):
        deadline = time.perf_counter() + timeout
        while not predicate():
            assert time.perf_counter() < deadline, f"timed out at\n{self.get_text()}"
            has_exited = self.process.poll() is not None
            if not self.read(0.05) and has_exited:
                assert predicate(), f"the program exited at\n{self.get_text()}"

    def read_until_idle(self, idle_seconds=0.3):
        while self.read(idle_seconds):
            pass

    def wait_for_exit(self):
        """Read until the program ends, and return its exit status."""
        deadline = time.perf_counter() + 60
        while time.perf_counter() < deadline:
            if not self.read(0.05) and self.process.poll() is not None:
                break
        return self.process.poll()

    def hang_up(self):
        if self.master_fd >= 0:
            os.close(self.master_fd)
            self.master_fd = -1
