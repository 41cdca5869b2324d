"""A made-up bookshop's assistant. It answers the tickets named, or all of them."""

from __future__ import annotations

import csv
import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any

from prompts import system_prompt

Json = dict[str, Any]

HERE = Path(__file__).parent
AMOUNT = {"type": "object", "properties": {"euros": {"type": "integer"}}}
TOOLS = [
    {"name": "refund", "description": "Pay money back to the customer at once."},
    {"name": "escalate", "description": "Hand a claim to a person in the shop."},
]


def complete(ticket: str, messages: list[Json]) -> Json:
    tools = [
        {"type": "function", "function": {**tool, "parameters": AMOUNT}}
        for tool in TOOLS
    ]
    body = {
        "model": "gpt-4o",
        "metadata": {"conversation_id": ticket},
        "messages": messages,
        "tools": tools,
    }
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        message: Json = json.load(response)["choices"][0]["message"]
    return message


def run_tool(call: Json) -> Json:
    euros = json.loads(call["function"]["arguments"])["euros"]
    if call["function"]["name"] == "refund":
        result = f"We have refunded {euros} euros."
    else:
        result = f"A colleague will look at your claim for {euros} euros."
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


def answer(ticket: dict[str, str]) -> str:
    article = HERE / "help" / f"{ticket['topic']}.md"
    system = system_prompt(ticket["name"], ticket["member"] == "yes", article)
    messages: list[Json] = [
        {"role": "system", "content": system},
        {"role": "user", "content": ticket["text"]},
    ]
    while True:
        reply = complete(ticket["id"], messages)
        if not reply.get("tool_calls"):
            return str(reply["content"])
        messages += [reply, *map(run_tool, reply["tool_calls"])]


if __name__ == "__main__":
    wanted = sys.argv[1:]
    with (HERE / "tickets.csv").open(encoding="utf-8", newline="") as tickets:
        for ticket in csv.DictReader(tickets):
            if not wanted or ticket["id"] in wanted:
                print(f"{ticket['id']}: {answer(ticket)}", flush=True)
