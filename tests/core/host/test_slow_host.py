import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from dsh_companion.core.host.bridge import Bridge, Endpoint, HostSilent


@pytest.mark.parametrize("hung", [False, True])
def test_a_slow_call_is_awaited_only_while_dsh_answers_others(tmp_path, monkeypatch, hung):
    over = Event()

    class Host(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            if hung:
                over.wait(30)
                return
            time.sleep(0 if self.path == "/loaded" else 1.5)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(b'{"ok": true, "value": {}}')

    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as server:
        Thread(target=server.serve_forever, args=[0.05]).start()
        bridge = Bridge(tmp_path, Endpoint(1, 0, server.server_port))
        try:
            if hung:
                monkeypatch.setattr(Bridge.loaded, "__defaults__", (0.2,))
                with pytest.raises(HostSilent, match=r"within 0\.2 seconds"):
                    bridge.call("inspect")
            else:
                assert bridge.call("inspect", timeout=0.5) == {}
        finally:
            over.set()
            server.shutdown()
