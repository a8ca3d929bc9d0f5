"""The link from a status in chat to the read-only page of its Ticket."""

from datetime import timedelta

from schemas.address import Address
from schemas.calls import RunAssignment
from schemas.deployment import Deployment
from schemas.phrase import Phrase, say
from store import ticket_links
from store.db import Store, StoreUnavailable


async def status_link(
    deployment: Deployment, store: Store, request: RunAssignment, at: Address
) -> Phrase | None:
    """There is none where strangers could read it."""
    http = deployment.settings.http
    triggers = filter(None, (request.request, *(item.trigger for item in request.inputs)))
    if not http.public_url or any(it.public and it.reply_to.source == at.source for it in triggers):
        return None
    lifetime = timedelta(hours=http.link_hours)
    try:
        key = await store.write(ticket_links.issue, request.ticket_id, at.thread, lifetime)
    except StoreUnavailable:  # the status is still worth showing
        return None
    return say("status_link", link=f"{http.public_url}/shared/{key}")
