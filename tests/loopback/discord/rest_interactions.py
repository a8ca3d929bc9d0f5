"""REST: registering commands and answering interactions."""

import re
from datetime import timedelta

from tests.loopback.discord import model, payloads
from tests.loopback.discord.calls import route
from tests.loopback.discord.model import ApiError, check_length, invalid, now
from tests.loopback.discord.rest_messages import apply_edit, draft
from tests.loopback.discord.world import USERS_ONLY

COMMAND, COMPONENT, AUTOCOMPLETE = 2, 3, 4
MESSAGE, DEFER, DEFER_UPDATE, UPDATE, CHOICES = 4, 5, 6, 7, 8
CALLBACKS = {
    COMMAND: (MESSAGE, DEFER),
    COMPONENT: (MESSAGE, DEFER, DEFER_UPDATE, UPDATE),
    AUTOCOMPLETE: (CHOICES,),
}
TOKEN_LIFE = timedelta(minutes=15)


def _check_definition(definition):
    if (
        not re.fullmatch(r"[-_\w]{1,32}", definition["name"])
        or definition["name"] != definition["name"].lower()
    ):
        raise invalid("name", "Command name is invalid")
    check_length("description", definition.get("description"), 1, 100)
    options = definition.get("options") or []
    required = [bool(option.get("required")) for option in options]
    if required != sorted(required, reverse=True):
        raise invalid("options", "Required options must be placed before non-required options")
    for option in options:
        _check_definition(option)


@route("GET", "/applications/{application_id}/commands")
@route("PUT", "/applications/{application_id}/commands")
@route("GET", "/applications/{application_id}/guilds/{guild_id}/commands")
@route("PUT", "/applications/{application_id}/guilds/{guild_id}/commands")
def commands(world, call, application_id, guild_id=None):
    if application_id != call.bot.application_id or guild_id not in (None, world.guild_id):
        raise ApiError(403, 50001, "Missing Access")
    if call.method == "PUT":
        for definition in call.body:
            _check_definition(definition)
        common = {"application_id": application_id, "version": "1", "type": 1}
        call.bot.commands[guild_id] = [
            common | definition | {"id": world.new_id()} for definition in call.body
        ]
    return call.bot.commands.get(guild_id, [])


def _post(world, interaction, **fields):
    bot = interaction.bot
    own = {"webhook_id": bot.application_id, "application_id": bot.application_id, "interaction": interaction}
    return world.add_message(interaction.channel, bot, type=model.COMMAND_RESPONSE, **own, **fields)


@route("POST", "/interactions/{interaction_id}/{token}/callback", authorized=False)
def callback(world, call, interaction_id, token):
    interaction = world.interactions.get(token)
    if interaction and interaction.callback_type:
        raise ApiError(400, 40060, "Interaction has already been acknowledged.")
    late = interaction and (now() - interaction.created_at).total_seconds() > world.acknowledge_seconds
    if interaction is None or interaction.id != interaction_id or late:
        raise ApiError(404, 10062, "Unknown interaction")
    kind, data = call.body["type"], call.body.get("data") or {}
    if kind not in CALLBACKS[interaction.type]:
        raise invalid("type", "This response does not fit the interaction.")
    if kind == MESSAGE:
        interaction.original = _post(world, interaction, **draft(data, call.files, USERS_ONLY))
    elif kind == DEFER:
        interaction.original = _post(world, interaction, flags=data.get("flags", 0) | model.LOADING)
    elif kind == CHOICES:
        if len(data["choices"]) > 25:
            raise invalid("choices", "Must be 25 or fewer in length.")
        for choice in data["choices"]:
            check_length("choices", choice["name"], 1, 100)
        interaction.choices = data["choices"]
    else:
        if kind == UPDATE:
            apply_edit(world, interaction.message, data, USERS_ONLY)
        interaction.original = interaction.message
    interaction.callback_type = kind
    if not call.flag("with_response"):
        return None
    result = {"interaction": {"id": interaction.id, "type": interaction.type}}
    if kind in (MESSAGE, UPDATE):
        result["resource"] = {
            "type": kind,
            "message": payloads.message(world, interaction.original, interaction.bot),
        }
    return result


def answered(world, application_id, token):
    """The interaction that these webhook credentials stand for, if they stand for one."""
    interaction = world.interactions.get(token)
    if interaction is None or interaction.bot.application_id != application_id:
        return None
    if interaction.callback_type is None:
        raise ApiError(404, 10015, "Unknown Webhook")
    if now() - interaction.created_at > TOKEN_LIFE:
        raise ApiError(401, 50027, "Invalid Webhook Token")
    return interaction


def follow_up(world, call, interaction):
    fields = draft(call.body, call.files, USERS_ONLY)
    original = interaction.original
    if original and original.flags & model.LOADING:  # the first one fills in a deferred response
        apply_edit(world, original, call.body, USERS_ONLY)
        return original
    interaction.followups.append(_post(world, interaction, **fields))
    return interaction.followups[-1]
