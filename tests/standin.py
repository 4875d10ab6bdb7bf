"""A stand-in for the providers' servers, on loopback, with faults to order.

Tests write replies in OpenAI's form, and the other APIs' paths translate them.
"""

import contextlib
import json
import math
import re
import threading
import time
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.scripted import CODEBOOK, Oracle

_SET_UP = {probe.text for probe in CODEBOOK.probes} | {"The embassy is closed today."}


def _text_of(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


@dataclass
class Request:
    body: dict
    headers: dict
    path: str = ""
    at: float = field(default_factory=time.monotonic)

    @property
    def turns(self):
        """Each message's role and text, in any API."""
        system = self.body.get("system") or self.body.get("systemInstruction", {}).get("parts")
        messages = self.body.get("messages") or self.body["contents"]
        turns = [(m["role"], _text_of(m.get("content") or m["parts"])) for m in messages]
        return [("system", _text_of(system)), *turns] if system else turns

    @property
    def prompt(self):
        return next(text for role, text in self.turns if role == "user")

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

    @property
    def wants_logprobs(self):
        return self.body.get("logprobs") or "logprobs" in self.body.get("generationConfig", {})


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    endless: bool = False


def error(status, message, fields=None, **headers):
    return Response({"error": {"message": message, **(fields or {})}}, status, headers)


def completion(request, text, *, tokens=None, finish="stop", usage=None, **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, **message},
        "logprobs": tokens and {"content": tokens},
        "finish_reason": finish,
    }
    usage = {
        "prompt_tokens": sum(len(text) for _, text in request.turns) // 4,
        "completion_tokens": len(text or "") // 2,
        **(usage or {}),
    }
    usage.setdefault("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"])
    body = {"id": "1", "object": "chat.completion", "created": 0, "choices": [choice]}
    return Response(body | {"model": request.body.get("model", "m-001"), "usage": usage})


def token(text, **chances):
    top = [{"token": word, "logprob": math.log(p)} for word, p in chances.items()]
    return {"token": text, "logprob": 0.0, "top_logprobs": top}


class StandIn:
    """`fault` sees each chat request first, and may give a response in place of the right one."""

    def __init__(self, judge=None, fault=lambda request: None, latency=0.0, logprobs=True):
        self.judge, self.fault = judge or Oracle(), fault
        self.latency, self.logprobs = latency, logprobs
        self.requests, self.other_paths = [], []
        self.files, self.batches, self.batches_finish = {}, {}, True
        self.queue_limit, self.expired = math.inf, set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.root = f"http://{self.host}"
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

    def saw(self, key):
        return any(key in str(request.headers) for request in self.requests)

    def answer(self, request, **more):
        tokens, text = [], request.text
        for number, question in enumerate(request.questions, 1):
            yes = 0.998 if self.judge(text, question) else 0.002
            opening = token(f'{", " if tokens else "{"}"{number}": "')
            word = token("yes" if yes > 0.5 else "no", yes=yes, no=1 - yes)
            tokens += [opening, word, token('"')]
        tokens.append(token("}"))
        given = tokens if self.logprobs and request.wants_logprobs else None
        return completion(request, "".join(t["token"] for t in tokens), tokens=given, **more)

    def route(self, path, data, headers):
        if path.startswith(("/v1/files", "/v1/batches")):
            return self._batch(path.split("/")[2:], data)
        translate = next((form for end, form in _FORMS.items() if path.endswith(end)), None)
        if not translate:
            self.other_paths.append(path)
            return error(404, "no such path")
        self.requests.append(request := Request(json.loads(data), headers, path))
        response = self.fault(request) or self.answer(request)
        time.sleep(max(0, request.at + self.latency - time.monotonic()))
        if isinstance(response.body, dict) and "choices" in response.body:
            return replace(response, body=translate(response.body))
        return response

    def _batch(self, path, data):
        if path == ["files"]:
            lines = [line for line in data.splitlines() if line.startswith(b'{"custom_id')]
            self.files[name := f"file-{len(self.files)}"] = [*map(json.loads, lines)]
            return Response({"id": name})
        if path == ["batches"]:
            self.batches[name := f"batch-{len(self.batches)}"] = json.loads(data)["input_file_id"]
            return Response({"id": name, "status": "validating"})
        if path[0] == "batches":
            return Response({"id": path[1], **self._state(self.batches[path[1]])})
        if path[1] in self.expired:
            return error(404, f"No such File object: {path[1]}")
        results = []
        for line in reversed(self.files[path[1]]):
            request = Request(line["body"], {})
            response = self.fault(request) or self.answer(request)
            outcome = {"status_code": response.status, "body": response.body}
            results.append({"custom_id": line["custom_id"], "response": outcome})
        return Response("\n".join(map(json.dumps, results)))

    def tokens_in(self, file):
        turns = (turn for line in self.files[file] for turn in Request(line["body"], {}).turns)
        return sum(len(text) for _, text in turns) // 4

    def _state(self, file):
        if self.tokens_in(file) > self.queue_limit:
            message = (
                "Enqueued token limit reached for m in organization org-1. "
                f"Limit: {self.queue_limit:,} enqueued tokens. Please try again later."
            )
            errors = [{"code": "token_limit_exceeded", "message": message}]
            return {"status": "failed", "errors": {"data": errors}}
        status = "completed" if self.batches_finish else "in_progress"
        return {"status": status, "output_file_id": file}


def _parts(body):
    """The text, tokens, whether it was cut off, usage, and the use of the cache."""
    choice, usage = body["choices"][0], body["usage"]
    tokens = (choice["logprobs"] or {}).get("content", [])
    cache = usage.get("prompt_tokens_details", {})
    return choice["message"]["content"], tokens, choice["finish_reason"] == "length", usage, cache


def _anthropic(body):
    text, _, cut, usage, cache = _parts(body)
    read, written = cache.get("cached_tokens", 0), cache.get("cache_write_tokens", 0)
    return {
        "id": "1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut else "end_turn",
        "usage": {
            "input_tokens": usage["prompt_tokens"] - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": usage["completion_tokens"],
        },
    }


def _gemini(body):
    text, tokens, cut, usage, cache = _parts(body)
    candidate = {
        "content": {"role": "model", "parts": [{"text": text}]},
        "finishReason": "MAX_TOKENS" if cut else "STOP",
    }
    if tokens:
        tops = [
            [{"token": top["token"], "logProbability": top["logprob"]} for top in t["top_logprobs"]]
            for t in tokens
        ]
        candidate["logprobsResult"] = {
            "chosenCandidates": [{"token": t["token"]} for t in tokens],
            "topCandidates": [{"candidates": top} for top in tops],
        }
    read, written, total = (usage[f"{kind}_tokens"] for kind in ("prompt", "completion", "total"))
    counts = {
        "promptTokenCount": read,
        "cachedContentTokenCount": cache.get("cached_tokens", 0),
        "candidatesTokenCount": written,
        "thoughtsTokenCount": total - read - written,
        "totalTokenCount": total,
    }
    return {"candidates": [candidate], "usageMetadata": counts, "modelVersion": body["model"]}


def _ollama(body):
    text, tokens, cut, usage, _ = _parts(body)
    return {
        "model": body["model"],
        "message": {"role": "assistant", "content": text},
        "logprobs": tokens or None,
        "done": True,
        "done_reason": "length" if cut else "stop",
        "prompt_eval_count": usage["prompt_tokens"],
        "eval_count": usage["completion_tokens"],
    }


_FORMS = {
    "/v1/chat/completions": lambda body: body,
    "/v1/messages": _anthropic,
    ":generateContent": _gemini,
    "/api/chat": _ollama,
}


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
