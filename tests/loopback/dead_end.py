"""A proxy on loopback that passes nothing on to the internet: it is the only one that a real agent is told of.

    with DeadEndProxy(folder, {"api.example.com": model.port}) as proxy: ...  # proxy.url, proxy.certificate

It ends a tunnel to a named host itself, with a certificate of its own, and gives the plain requests to that
loopback port. It refuses every other host, and lists it in `refused`.
"""

import select
import socket
import ssl
import threading
from contextlib import suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from schemas.base import utcnow
from tests.loopback.model import Server


def self_signed(hosts):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Loopback")
    now, day = utcnow(), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.DNSName(host) for host in ("localhost", *hosts)])
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return certificate.public_bytes(Encoding.PEM), private


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        proxy = self.server.proxy
        if (port := proxy.ports.get(self.path.removesuffix(":443"))) is None:
            return self.refuse()
        self.send_response(200)
        self.end_headers()
        with (
            suppress(OSError),  # the client was killed, as tests do
            proxy.tls.wrap_socket(self.connection, server_side=True) as client,
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(65_536)):  # more than a TLS record, so none stays buffered
                    return client.unwrap()
                (server if ready is client else client).sendall(data)

    def refuse(self):
        self.server.proxy.refused.append(self.path)
        with suppress(OSError):
            self.send_error(403)

    do_GET = do_POST = do_HEAD = refuse

    def log_message(self, *_):
        pass


class DeadEndProxy:
    def __init__(self, folder, ports):
        self.ports, self.refused = ports, []
        folder.mkdir()
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        for file, content in zip((self.certificate, key), self_signed(ports), strict=True):
            file.write_bytes(content)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.certificate, key)

    def __enter__(self):
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.proxy, self.port = self, self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
