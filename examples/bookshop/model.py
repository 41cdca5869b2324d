"""A stand-in for a language model, so that the guides need no key and no network.

It speaks OpenAI's Chat Completions on loopback. It understands nothing: it reacts
to a few phrases of the bookshop's prompt, and always in the same way.
"""

from __future__ import annotations

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def say(text: str) -> Json:
    return {"role": "assistant", "content": text}


def call(tool: str, **arguments: object) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    tool_call = {"id": "call_1", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [tool_call]}


def reply_to(messages: list[Json]) -> Json:
    newest = messages[-1]
    if newest["role"] == "tool":
        return say(f"Thank you for your patience. {newest['content']}")

    system = " ".join(it["content"] for it in messages if it["role"] == "system")
    claim = re.search(r"refund.* (\d+) euros", newest["content"])
    if not claim:
        article = re.search(r"<article>\s*(.+)", system)
        return say(article[1] if article else "I do not know, sorry.")

    euros = int(claim[1])
    limit = re.search(r"over (\d+) euros", system)
    if limit and euros > int(limit[1]) and "on the spot" not in system:
        return call("escalate", euros=euros)
    return call("refund", euros=euros)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = reply_to(request["messages"])
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": reason}
        response = {"object": "chat.completion", "choices": [choice]}
        body = json.dumps(response).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Stays quiet, since it shares the reader's terminal."""


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"The stand-in model is listening on port {server.server_port}.", flush=True)
    server.serve_forever()
