"""Servers of live streams, on this machine."""

import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def _serving(server, tls):
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


@contextmanager
def http(answer, content_type="video/mp2t", tls=None):
    """`answer(path)` gives the body's chunks. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with suppress(OSError):
                for chunk in answer(self.path):
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with _serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler), tls) as port:
        yield port


def paced(chunks):
    for chunk in chunks:
        yield chunk
        time.sleep(1 / 30)


@contextmanager
def hls(segments):
    """A new segment appears each second, all at once."""
    started = time.monotonic()

    def answer(path):
        if path.endswith(".ts"):
            return [segments[int(path[1:-3])]]
        listed = (f"#EXTINF:1,\n{n}.ts\n" for n in range(min(int(time.monotonic() - started) + 1, len(segments))))
        return [f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{''.join(listed)}".encode()]

    with http(answer) as port:
        yield f"http://127.0.0.1:{port}/live.m3u8"


@contextmanager
def rtsp(chunks, tls=None):
    """A transport stream in RTP, within the control connection."""
    description = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:0\r\n"

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while (request := list(iter(lambda: self.rfile.readline().decode().strip(), ""))) and self.reply(
                    request
                ):
                    pass
                number = 0
                for chunk in paced(chunks):
                    for start in range(0, len(chunk), 7 * 188):
                        packet = (
                            struct.pack(">BBHII", 128, 33, number := number + 1, 0, 1) + chunk[start : start + 7 * 188]
                        )
                        self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

        def reply(self, request):
            body = description * request[0].startswith("DESCRIBE")
            lines = [
                "RTSP/1.0 200 OK",
                *(line for line in request if line.startswith(("CSeq", "Transport"))),
                "Session: 1",
            ]
            self.wfile.write("\r\n".join([*lines, f"Content-Length: {len(body)}", "", body]).encode())
            return not request[0].startswith("PLAY")

    with _serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler), tls) as port:
        yield f"rtsps://localhost:{port}/camera" if tls else f"rtsp://127.0.0.1:{port}/camera"
