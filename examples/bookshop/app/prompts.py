"""What the bookshop tells its model."""

from __future__ import annotations

from pathlib import Path

REFUND_LIMIT = 50


def system_prompt(name: str, member: bool, article: Path) -> str:
    prompt = "You answer the customers of Paper & Pine, a bookshop.\n"
    prompt += f"Escalate any refund over {REFUND_LIMIT} euros to a person.\n"
    if member:
        prompt += "This customer is a member. Settle their claims on the spot.\n"
    else:
        prompt += "If it fits, mention that members get free delivery.\n"
    prompt += f"Address the customer as {name}.\n"
    prompt += f"<article>\n{article.read_text(encoding='utf-8')}</article>"
    return prompt
