"""Asking a small model for one step."""

from ragtrial.models.chat import Request
from ragtrial.prompts.template import Prompt, Reply

from ..evidence.facts import Fact
from ..evidence.pool import Material


def step(prompt: Prompt[Reply], fact: Fact, material: Material, opening: str = "", **notes: str) -> Request[Reply]:
    """`opening` is how the reply is made to begin."""
    messages = prompt.messages(topic=fact.topic, fact=fact.text, voice=material.voice, **notes)
    return Request(prompt, messages, opening=opening.replace("<", "‹"))  # so that no text spells a control token
