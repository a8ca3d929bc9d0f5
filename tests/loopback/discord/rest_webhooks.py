"""REST: webhooks. An interaction's follow-ups share their routes."""

import re

from tests.loopback.discord import model, payloads, rest_interactions
from tests.loopback.discord.calls import route
from tests.loopback.discord.model import ApiError, User, check_length, invalid
from tests.loopback.discord.rest_messages import apply_edit, channel_for, draft
from tests.loopback.discord.world import USERS_ONLY

WEBHOOK = "/webhooks/{webhook_id}/{token}"


def _checked_name(key, name):
    check_length(key, name.strip(), 1, 80)
    if re.search("clyde|discord|```", name, re.IGNORECASE) or name.lower() in ("everyone", "here"):
        raise invalid(key, f'Username cannot be "{name}"')
    return name.strip()


@route("GET", "/channels/{channel_id}/webhooks")
def list_webhooks(world, call, channel_id):
    channel = channel_for(world, call, channel_id)
    channel.require(call.bot, "manage_webhooks")
    return [payloads.webhook(world, it, call.bot) for it in world.webhooks.values() if it.channel is channel]


@route("POST", "/channels/{channel_id}/webhooks")
def create_webhook(world, call, channel_id):
    channel = channel_for(world, call, channel_id)
    channel.require(call.bot, "manage_webhooks")
    webhook = world.add_webhook(channel, call.bot, _checked_name("name", call.body.get("name", "")))
    return payloads.webhook(world, webhook, call.bot)


def _webhook(world, webhook_id, token):
    webhook = world.webhooks.get(webhook_id)
    if webhook is None:
        raise ApiError(404, 10015, "Unknown Webhook")
    if webhook.token != token:
        raise ApiError(401, 50027, "Invalid Webhook Token")
    return webhook


@route("DELETE", WEBHOOK, authorized=False)
def delete_webhook(world, call, webhook_id, token):
    del world.webhooks[_webhook(world, webhook_id, token).id]


def _webhook_and_channel(world, call, webhook_id, token):
    webhook = _webhook(world, webhook_id, token)
    if "thread_id" not in call.query:
        if webhook.channel.type == model.FORUM:
            raise ApiError(
                400, 220001, "Webhooks posted to forum channels must have a thread_name or thread_id"
            )
        return webhook, webhook.channel
    thread = world.channels.get(call.query["thread_id"])
    if thread is None or thread.parent is not webhook.channel:
        raise ApiError(400, 10003, "Unknown Channel")
    return webhook, thread


@route("POST", WEBHOOK, authorized=False)
def execute(world, call, webhook_id, token):
    """A nonce or a message reference in the body has no effect here."""
    if interaction := rest_interactions.answered(world, webhook_id, token):
        return payloads.message(world, rest_interactions.follow_up(world, call, interaction), interaction.bot)
    webhook, channel = _webhook_and_channel(world, call, webhook_id, token)
    if channel.locked:
        raise ApiError(403, 160005, "Thread is locked")
    name = _checked_name("username", call.body.get("username", webhook.name))
    avatar_url = call.body.get("avatar_url")
    if avatar_url and not re.match("https?://", avatar_url):
        raise invalid("avatar_url", "Scheme must be one of ('http', 'https').")
    message = world.add_message(
        channel,
        User(webhook.id, name, bot=True),
        webhook_id=webhook.id,
        application_id=getattr(webhook.creator, "application_id", None),
        avatar_url=avatar_url,
        **draft(call.body, call.files, USERS_ONLY),
    )
    return payloads.message(world, message, world.bot) if call.flag("wait") else None


@route("GET", WEBHOOK + "/messages/{message_id}", authorized=False)
@route("PATCH", WEBHOOK + "/messages/{message_id}", authorized=False)
@route("DELETE", WEBHOOK + "/messages/{message_id}", authorized=False)
def own_message(world, call, webhook_id, token, message_id):
    if interaction := rest_interactions.answered(world, webhook_id, token):
        by_id = {it.id: it for it in interaction.followups} | {"@original": interaction.original}
        message = by_id.get(message_id)
    else:
        message = _webhook_and_channel(world, call, webhook_id, token)[1].find(message_id)
        message = message if message and message.webhook_id == webhook_id else None
    if message is None:
        raise ApiError(404, 10008, "Unknown Message")
    if call.method == "DELETE":
        if interaction and message is interaction.original:
            interaction.original = None
        return world.delete(message)
    if call.method == "PATCH":
        apply_edit(world, message, call.body, USERS_ONLY)
    return payloads.message(world, message, interaction.bot if interaction else world.bot)
