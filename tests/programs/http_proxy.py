"""An HTTP proxy on loopback that tunnels to one address, and refuses all else."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def proxy_to(allowed):
    """Yields the proxy's own address, and the list of the targets that it is asked for."""
    asked = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            target = self.rfile.readline().decode().split()[1]
            while self.rfile.readline().strip():
                pass
            asked.append(target)
            if target != allowed:
                self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")
                return
            with socket.create_connection(tuple(target.split(":"))) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=_copy, args=[self.request, server], daemon=True).start()
                _copy(server, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{proxy.server_address[1]}", asked
        finally:
            proxy.shutdown()
