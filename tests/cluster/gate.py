"""Runs on the store's host, and passes bytes to and from the store unchanged.

Each request waits while its sender and first line are printed, until a line comes back. So a test can cause a fault at
an exact point of a job.
"""

import re
import socket
import sys
import threading
from contextlib import suppress

_REQUEST = re.compile(rb"([A-Z]+ /\S*) HTTP/1\.1\r\n")
_asking = threading.Lock()


def _relay(source, target, sender=None):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            if sender and (request := _REQUEST.match(data)):
                with _asking:
                    print(sender, request[1].decode(), flush=True)
                    if input() == "drop":
                        break
            target.sendall(data)
    for end in (source, target):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _serve(client, sender, store):
    with suppress(OSError), client, socket.create_connection(store) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=_relay, args=(server, client), daemon=True).start()
        _relay(client, server, sender)


if __name__ == "__main__":
    address, own_port, store_port = sys.argv[1:]
    with socket.create_server((address, int(own_port))) as listener:
        while True:
            client, (sender, _) = listener.accept()
            threading.Thread(target=_serve, args=(client, sender, (address, int(store_port))), daemon=True).start()
