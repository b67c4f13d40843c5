"""nginx as the docs set it up, and Firefox through WebDriver BiDi."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from running import certificate, eventually, started
from websockets.sync.client import connect

NGINX, FIREFOX = shutil.which("nginx"), shutil.which("firefox-esr")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def nginx(folder, port, root):
    """Yields the public URL."""
    server = re.search(r"```nginx\n(.*?)```", (Path(__file__).parents[1] / "docs/live.md").read_text(), re.S)[1]
    (public, key), own = certificate(folder), free_port()
    ours = {"443": f"127.0.0.1:{own}", "7860": port, "/etc/ssl/smiles.pem": public, "/smiles/": f"{root}/"}
    ours["/etc/ssl/private/smiles.key"] = key
    server = re.sub("|".join(ours), lambda found: str(ours[found[0]]), server)
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = "daemon off; master_process off; pid pid; events {}"
    (folder / "nginx.conf").write_text(f"{settings} http {{ access_log off; {temporary} {server} }}")
    with started("-p", folder, "-c", "nginx.conf", "-e", "errors", program=[NGINX]):
        eventually(lambda: listening(own))
        yield f"https://127.0.0.1:{own}{root}/"


class Firefox:
    def __init__(self, link):
        self._link, self._numbers = link, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        self._link.send(json.dumps({"id": (number := next(self._numbers)), "method": method, "params": params}))
        while (answer := json.loads(self._link.recv(60))).get("id") != number:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]

    def run(self, expression):
        answer = self.send(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def until(self, expression):
        return eventually(lambda: self.run(expression).get("value"))


@contextmanager
def firefox(folder, url):
    """With a made-up camera, and with every host but this one behind a proxy that is not there."""
    settings = {"media.navigator.streams.fake": True, "media.navigator.permission.disabled": True}
    settings |= {"network.proxy.type": 1, "media.autoplay.default": 0, "network.dns.disabled": True}
    for scheme in ("http", "ssl"):
        settings |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": free_port()}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
    (folder / "user.js").write_text("".join(lines))
    flags = ["--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", str(port := free_port())]
    with subprocess.Popen([FIREFOX, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: listening(port))
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as link:
                browser = Firefox(link)
                browser.send("browsingContext.navigate", context=browser.context, url=url, wait="complete")
                yield browser
        finally:
            process.terminate()
