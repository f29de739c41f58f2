"""Runs each piece of code that it is sent, as though it were part of this file.

A line of input is the code as a JSON string. The answer is a line with the number of the piece and
the JSON of what it left in `answer`.
"""
import json
import sys


def work(value):
    return value


print("ready", flush=True)
for number, line in enumerate(sys.stdin):
    answer = None
    exec(compile(json.loads(line), __file__, "exec"))
    print(f"answer {number} {json.dumps(answer)}", flush=True)
