"""nginx in front of a Temporal dev server, which by itself speaks no TLS and checks no key."""

import os
import shutil
import subprocess

from tests.harness.ports import free_port
from tests.harness.processes import Child, clean_environment

API_KEY = "a-key-for-temporal"
SERVER_NAME = "temporal.test"

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    client_max_body_size 0; grpc_read_timeout 10m;
    ssl_certificate server.pem; ssl_certificate_key server.key; ssl_client_certificate ca.pem;
    server {{
        listen {tls} ssl http2;
        location / {{ grpc_pass {temporal}; }}
    }}
    server {{
        listen {mutual} ssl http2;
        ssl_verify_client on;
        location / {{ grpc_pass {temporal}; }}
    }}
    server {{
        listen {keyed} ssl http2;
        # As on Temporal Cloud.
        location /temporal.api.operatorservice {{ return 403; }}
        location / {{
            if ($http_authorization != "Bearer {key}") {{ return 401; }}
            grpc_pass {temporal};
        }}
        default_type application/grpc;
        error_page 401 = @unauthenticated;
        error_page 403 = @denied;
        location @unauthenticated {{ add_header grpc-status 16; return 200; }}
        location @denied {{ add_header grpc-status 7; return 200; }}
    }}
}}
"""


class Terminator:
    """It has three addresses: `tls`, `mutual`, which wants a certificate, and `keyed`, which wants API_KEY."""

    def __init__(self, directory):
        self.directory = directory
        self.tls, self.mutual, self.keyed = (f"127.0.0.1:{free_port()}" for _ in range(3))
        self._child = None
        self._issue("ca")
        self._issue("stranger")
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=critical,CA:FALSE"]
        self._issue("server", *signed, "-addext", f"subjectAltName=DNS:{SERVER_NAME},IP:127.0.0.1")
        self._issue("client", *signed)

    def _issue(self, name, *options):
        command = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
        ]
        command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)

    def file(self, name):
        return str(self.directory / name)

    async def start(self, temporal):
        nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        assert nginx, "These tests need nginx; install it, as with `apt-get install nginx-light`."
        text = CONFIG.format(
            tls=self.tls, mutual=self.mutual, keyed=self.keyed, temporal=temporal, key=API_KEY
        )
        (self.directory / "nginx.conf").write_text(text)
        self._child = Child(
            [nginx, "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"],
            log=self.directory / "nginx.log",
            env=clean_environment(self.directory),
            cwd=self.directory,
        )
        await self._child.until((self.directory / "nginx.pid").exists, "nginx listens")

    def kill(self):
        if self._child:
            self._child.kill()
