import os
import socket
import time

import pytest

from boltseye.errors import UserError
from boltseye.link.port import SerialPort

needs_pty = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pty")


def until(condition):
    deadline_s = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.01)
    return result


def plug_in(name):
    far_end, near_end = os.openpty()
    name.unlink(missing_ok=True)
    name.symlink_to(os.ttyname(near_end))
    os.close(near_end)
    return far_end


def test_a_url_is_a_port():
    with SerialPort("loop://") as port:
        assert port.read() == b""
        port.write(b"x")
        assert until(port.read) == b"x"


def test_the_last_write_goes_out_before_the_port_closes():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with SerialPort(f"socket://127.0.0.1:{server.getsockname()[1]}") as port:
            port.write(b"last words")
        with server.accept()[0] as peer:
            assert peer.recv(100) == b"last words"


@pytest.mark.parametrize("name", ["COM99", "nonsense://x"])
def test_a_missing_port_lists_the_ports_there_are(name, monkeypatch):
    from serial.tools.list_ports_common import ListPortInfo

    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: [ListPortInfo("COM7")])
    with pytest.raises(UserError, match=f"{name}.*COM7"):
        SerialPort(name)


@needs_pty
def test_a_busy_port_is_refused(tmp_path):
    far_end = plug_in(tmp_path / "tty")
    with SerialPort(str(tmp_path / "tty")), pytest.raises(UserError, match="another program"):
        SerialPort(str(tmp_path / "tty"))
    os.close(far_end)


@needs_pty
def test_a_port_that_vanishes_is_reopened_and_nothing_old_is_sent(tmp_path):
    far_end = plug_in(tmp_path / "tty")
    with SerialPort(str(tmp_path / "tty")) as port:
        os.close(far_end)
        (tmp_path / "tty").unlink()
        until(lambda: port.read() == b"" and not port.is_open)
        port.write(b"old")
        far_end = plug_in(tmp_path / "tty")
        until(lambda: port.is_open)
        port.write(b"new")
        assert os.read(far_end, 100) == b"new" and port.lost_writes == 1
    os.close(far_end)


@needs_pty
def test_a_line_that_nobody_reads_loses_writes_instead_of_blocking(tmp_path):
    far_end = plug_in(tmp_path / "tty")
    with SerialPort(str(tmp_path / "tty")) as port:
        until(lambda: port.write(bytes(8192)) or port.read() or port.lost_writes > 10)
    os.close(far_end)
