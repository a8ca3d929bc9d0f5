"""Listed people's DMs. A bot cannot list its DMs, but it can open one with a person, who sees nothing of that.

Discord bars a bot that opens many too fast. So each is opened once, its id is kept, and a refusal ends the round.
"""

import asyncio
import logging
from collections.abc import AsyncIterator

import aiohttp
import discord

from gateway.connector import Account
from gateway.discord import errors
from schemas.settings.discord import DiscordSettings
from store import positions
from store.db import StoreUnavailable
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

MAX_PEOPLE = 50
PAUSE_SECONDS = 2
NOTE_PREFIX = "dm-with:"  # and a person's id. The note is the DM's id, or empty if there can be none


async def dms_of_listed(account: Account[DiscordSettings], client: discord.Client) -> AsyncIterator[int]:
    store, source = account.store, account.source
    try:
        policy = await store.read(CurrentPolicy(account.deployment.settings.current_policy).read)
        listed = policy.sources[source].allow_from if source in policy.sources else ()
        people = [entry for entry in listed if entry.isascii() and entry.isdigit()][:MAX_PEOPLE]
        known = await store.read(positions.notes, source, NOTE_PREFIX)
        for note in sorted((NOTE_PREFIX + person for person in people), key=lambda note: note not in known):
            if note not in known:
                await asyncio.sleep(PAUSE_SECONDS)
                known[note] = await _open(client, int(note.removeprefix(NOTE_PREFIX)))
                await store.write(positions.set_note, source, note, known[note])
            if known[note]:
                yield int(known[note])
    except (discord.HTTPException, aiohttp.ClientError, OSError, StoreUnavailable) as error:
        log.warning("%s will look for listed people's first DMs at its next login: %s", source, error)


async def _open(client: discord.Client, user_id: int) -> str:
    try:
        return str((await client.create_dm(discord.Object(user_id))).id)
    except discord.HTTPException as error:
        if error.code in (errors.UNKNOWN_USER, errors.CANNOT_DM, errors.INVALID_RECIPIENT):
            return ""
        raise
