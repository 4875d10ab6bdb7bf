"""A stand-in for OpenAI's and Anthropic's servers, on loopback, with faults to order."""

import contextlib
import json
import math
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted import CODEBOOK, Oracle

_SET_UP = {probe.text for probe in CODEBOOK.probes} | {"The embassy is closed today."}


@dataclass
class Request:
    body: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def prompt(self):
        return next(m["content"] for m in self.body["messages"] if m["role"] == "user")

    @property
    def text(self):
        return self.prompt.partition(': "')[2].rpartition('"\nChecklist:')[0]

    @property
    def questions(self):
        return re.findall(r"^\d+\. (.*)$", self.prompt.rpartition("\nChecklist:")[2], re.M)

    @property
    def is_post(self):
        """Not the trial request, and not a probe."""
        return self.text not in _SET_UP


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    endless: bool = False


def error(status, message, **headers):
    return Response({"error": {"message": message}}, status, headers)


def completion(request, text, *, tokens=None, finish="stop", prompt_tokens=None, **message):
    if prompt_tokens is None:
        prompt_tokens = sum(len(m["content"]) for m in request.body["messages"]) // 4
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "logprobs": tokens and {"content": tokens},
        "finish_reason": finish,
    }
    written = len(text or "") // 2
    usage = {
        "prompt_tokens": prompt_tokens,
        "completion_tokens": written,
        "total_tokens": prompt_tokens + written,
    }
    return Response(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": request.body["model"],
            "choices": [choice],
            "usage": usage,
        }
    )


def token(text, **chances):
    top = [{"token": word, "logprob": math.log(p)} for word, p in chances.items()]
    return {"token": text, "logprob": 0.0, "top_logprobs": top}


class StandIn:
    """`fault` sees each chat request first, and may give a response in place of the right one."""

    def __init__(self, judge=None, fault=lambda request: None, latency=0.0, logprobs=True):
        self.judge, self.fault, self.latency, self.logprobs = (
            judge or Oracle(),
            fault,
            latency,
            logprobs,
        )
        self.requests, self.other_paths = [], []
        self.files, self.batches, self.batches_finish = {}, {}, True
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def posts(self):
        return [request for request in self.requests if request.is_post]

    def answer(self, request, **more):
        tokens = []
        for number, question in enumerate(request.questions, 1):
            yes = 0.998 if self.judge(request.text, question) else 0.002
            opening = token(f'{", " if tokens else "{"}"{number}": "')
            tokens += [
                opening,
                token("yes" if yes > 0.5 else "no", yes=yes, no=1 - yes),
                token('"'),
            ]
        tokens.append(token("}"))
        wanted = self.logprobs and request.body.get("logprobs")
        return completion(
            request, "".join(t["token"] for t in tokens), tokens=tokens if wanted else None, **more
        )

    def route(self, path, data, headers):
        if path in ("/v1/chat/completions", "/v1/messages"):
            self.requests.append(request := Request(json.loads(data), headers))
            time.sleep(self.latency)
            response = self.fault(request) or self.answer(request)
            return _anthropic(response) if path == "/v1/messages" else response
        if path.startswith(("/v1/files", "/v1/batches")):
            return self._batch(path.split("/")[2:], data)
        self.other_paths.append(path)
        return error(404, "no such path")

    def _batch(self, path, data):
        if path == ["files"]:
            lines = [
                json.loads(line) for line in data.splitlines() if line.startswith(b'{"custom_id')
            ]
            self.files[name := f"file-{len(self.files)}"] = lines
            return Response({"id": name})
        if path == ["batches"]:
            self.batches[name := f"batch-{len(self.batches)}"] = json.loads(data)["input_file_id"]
            return Response({"id": name, "status": "validating"})
        if path[0] == "batches":
            status = "completed" if self.batches_finish else "in_progress"
            return Response(
                {"id": path[1], "status": status, "output_file_id": self.batches[path[1]]}
            )
        results = []
        for line in reversed(self.files[path[1]]):
            request = Request(line["body"], {})
            response = self.fault(request) or self.answer(request)
            results.append(
                {
                    "custom_id": line["custom_id"],
                    "response": {"status_code": response.status, "body": response.body},
                }
            )
        return Response("\n".join(map(json.dumps, results)))


def _anthropic(response):
    text, usage = (
        response.body["choices"][0]["message"]["content"],
        {"input_tokens": 0, "output_tokens": 9},
    )
    content = [{"type": "text", "text": text}]
    return Response(
        {
            "id": "1",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "stop_reason": "end_turn",
            "usage": usage,
        }
    )


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.owner.route(
            self.path.partition("?")[0], data, {k.lower(): v for k, v in self.headers.items()}
        )
        body = (
            response.body if isinstance(response.body, str) else json.dumps(response.body)
        ).encode()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(10**6 if response.endless else len(body)))
        for name, value in response.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for _ in range(300 if response.endless else 0):
                self.wfile.write(b" ")
                time.sleep(0.1)
            self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass
