"""A stand-in for a language model, on loopback, that does as a test has told it."""

import json
import secrets
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from deploy.services.processes import LOOPBACK


class Model(ThreadingHTTPServer):
    """Speaks OpenAI's streaming protocol. It makes each of `calls`, one a request, and then says `REPLY`."""

    REPLY = "Understood."

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Completion)
        self.calls = deque()
        self.requests = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_message(self):
        if not self.calls:
            return {"content": self.REPLY}, "stop"
        name, arguments = self.calls.popleft()
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call{secrets.token_hex(6)}", "type": "function", "function": function}
        return {"tool_calls": [call]}, "tool_calls"


class _Completion(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        message, reason = self.server.next_message()
        choices = [{"delta": {"role": "assistant", **message}}, {"delta": {}, "finish_reason": reason}]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in choices:
            chunk = {"id": "scripted", "object": "chat.completion.chunk", "choices": [{"index": 0, **choice}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
