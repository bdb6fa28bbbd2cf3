"""A chat endpoint on this machine, with scripted answers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Model(BaseHTTPRequestHandler):
    """Each answer is a list of claims, a text, a status, or a function that returns one of those."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.asked.append((self.path, self.headers["authorization"], body))
        answer = self.server.answers.pop(0)
        answer = answer() if callable(answer) else answer
        content = json.dumps({"memories": answer}) if isinstance(answer, list) else answer
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}], "echo": body}).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def scripted_model():
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
