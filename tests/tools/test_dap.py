"""ptxvm debug --dap, through a client's usual requests."""

import json
import subprocess

import pytest
from test_debug import LINE, SOURCE


class Client:
    def __init__(self, process):
        self.process = process
        self.sequence = 0
        self.events = []

    def receive(self):
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def ask(self, command, succeeds=True, **arguments):
        self.sequence += 1
        request = {"seq": self.sequence, "type": "request", "command": command}
        text = json.dumps({**request, "arguments": arguments}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(text), text))
        self.process.stdin.flush()
        while (message := self.receive())["type"] == "event":
            self.events.append(message)
        assert (message["request_seq"], message["success"]) == (self.sequence, succeeds), message
        return message.get("body") if succeeds else message["message"]

    def wait_for(self, event):
        while not (found := [each for each in self.events if each["event"] == event]):
            self.events.append(self.receive())
        self.events.remove(found[0])
        return found[0].get("body")

    def top(self, thread):
        return self.ask("stackTrace", threadId=thread)["stackFrames"][0]

    def variables(self, holder):
        listed = self.ask("variables", variablesReference=holder["variablesReference"])
        return {each["name"]: each for each in listed["variables"]}

    def break_at(self, *wanted):
        return self.ask("setBreakpoints", source={"path": str(SOURCE)}, breakpoints=wanted)


@pytest.fixture
def client(prefix, tmp_path):
    command = [prefix / "bin/ptxvm", "debug", "--dap"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            client = Client(process)
            assert client.ask("initialize", adapterID="ptxvm")["supportsStepBack"]
            client.wait_for("initialized")
            yield client
            client.ask("disconnect")
            assert process.wait(120) == 0
        finally:
            process.kill()


def test_a_session(client):
    launch = {"kernel": "values", "grid": 2, "block": 32, "args": ["zeros=f32:64", 2]}
    client.ask("launch", program=str(SOURCE), **launch)
    points = client.break_at({"line": LINE["call"], "condition": "i == 40"}, {"line": 9999})
    assert [point["verified"] for point in points["breakpoints"]] == [True, False]
    client.ask("configurationDone")
    thread = client.wait_for("stopped")["threadId"]
    frame = client.top(thread)
    assert (frame["source"]["path"], frame["line"]) == (str(SOURCE), LINE["call"])

    names = client.variables(client.ask("scopes", frameId=frame["id"])["scopes"][0])
    assert (names["i"]["value"], names["n"]["value"]) == ("40", "2")
    assert client.variables(client.variables(names["p"])["at"])["x"]["value"] == "40"
    assert "[31] 63" in client.ask("evaluate", expression="lanes i", context="repl")["result"]
    assert "no symbol" in client.ask("evaluate", False, expression="missing", context="hover")
    assert "not supported" in client.ask("goto", False)

    for request, mark in ("next", "store"), ("stepBack", "call"), ("stepIn", "energy"):
        client.ask(request, threadId=thread)
        client.wait_for("stopped")
        assert client.top(thread)["line"] == LINE[mark]

    client.ask("continue", threadId=thread)
    assert client.wait_for("exited")["exitCode"] == 0
    client.wait_for("terminated")


def test_warps_are_threads_and_output_is_forwarded(client):
    client.break_at({"line": LINE["last"], "condition": "i == 100"})
    client.ask("configurationDone")
    args = ["-k", "sums", "--grid", "1", "--block", "128", "zeros=i32:1", "zeros=i32:128"]
    client.ask("launch", program=str(SOURCE), args=args)
    assert client.wait_for("stopped")["threadId"] == 4
    assert client.wait_for("output")["output"] == "block 0\n"
    assert [thread["id"] for thread in client.ask("threads")["threads"]] == [1, 2, 3, 4]
    assert client.ask("evaluate", expression="i", frameId=client.top(2)["id"])["result"] == "36"


def test_a_launch_that_fails_says_why(client):
    assert "cannot be launched" in client.ask("launch", False, program="no.cu", grid=1, block=1)
    assert "no.cu" in "".join(event["body"].get("output", "") for event in client.events)
