"""Serialising an instance's attribute dict (a key-sharing dict in CPython)."""

import json

import orjson


class Point:
    def __init__(self, x, y, tag):
        self.x, self.y, self.tag = x, y, tag


attrs = vars(Point(3, 4, "corner"))
got = json.loads(orjson.dumps(attrs))
assert got == attrs, got
print("ok")
