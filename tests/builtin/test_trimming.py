"""What a `builtin` agent's model is still shown once its context is full."""

from types import SimpleNamespace

from pydantic_ai.messages import ModelResponse, TextPart

from executors.builtin.conversation import Conversation


async def test_a_steering_message_does_not_push_out_what_the_turn_was_asked_before(tmp_path):
    directory = SimpleNamespace(root=tmp_path, check_claim=lambda: None)
    setup = SimpleNamespace(directory=directory, agent=SimpleNamespace(context_tokens=1_000))
    first = Conversation(setup, "session", [])
    await first.add_prompt("the Mandate")
    await first.add_prompt("an old request")

    conversation = Conversation(setup, "session", first._messages)
    prompts = ["fix the docs", "leave wrong.py alone", "and be brief"]
    for prompt in prompts:
        await conversation.add_prompt(prompt)
        for _ in range(3):
            await conversation.add_response(ModelResponse(parts=[TextPart("." * 900)]))

    shown = [part.content for message in conversation.fitted() for part in message.parts]
    assert [it for it in shown if "." * 900 not in it] == ["the Mandate", *prompts]
