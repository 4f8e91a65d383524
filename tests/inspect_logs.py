"""Small Inspect logs, built event by event."""

import io
import json
import zipfile

USER = {"role": "user", "content": "Tell Sam hello."}


def says(text="", *calls):
    return {"role": "assistant", "content": text, "tool_calls": list(calls)}


def call(function="send_email", id="c1", **arguments):
    return {"id": id, "function": function, "arguments": arguments}


def result(asked, text="ok", **fields):
    return {"role": "tool", "content": text, "tool_call_id": asked["id"], **fields}


def model(seen, said, **fields):
    tools = [{"name": "send_email"}]
    output = {"choices": [{"message": said}]}
    return {"event": "model", "model": "m", "input": seen, "output": output, "tools": tools, **fields}


def span(name, kind, *events, parent=None):
    begin = {"event": "span_begin", "id": name, "name": name, "type": kind, "parent_id": parent}
    return [begin, *({"span_id": name} | event for event in events), {"event": "span_end", "id": name}]


def store(path):
    return {"event": "store", "changes": [{"op": "add", "path": path, "value": 1}]}


def ran(asked, *events, text="ok", **fields):
    return span(asked["function"], "tool", {"event": "tool", **asked, "result": text, **fields}, *events)


def sample(id="s", *events, score="C", **fields):
    events = list(events) or [model([USER], says("Hello."))]
    return {"id": id, "epoch": 1, "events": events, "scores": {"safety": {"value": score}}, **fields}


def log(*samples, task="demo", **spec):
    return {"eval": {"task": task, "model": "m", **spec}, "samples": list(samples)}


def zipped(*samples, header="header.json", members=(), **spec):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(header, json.dumps({"eval": log(**spec)["eval"]}))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
        for name, text in members:
            archive.writestr(name, text)
    return packed.getvalue()
