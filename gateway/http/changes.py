"""The API's routes for what a Ticket has changed."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Response

from gateway.http.wire import Name
from schemas.checkpoint import Changes
from store import checkpoints
from store.db import Store

MAX_TURN = 1_000_000

Target = Annotated[Name, Path(description="A Ticket's id or its prefix, label or session key.")]


def change_routes(store: Store) -> APIRouter:
    router = APIRouter()

    @router.get("/tickets/{target:path}/changes")
    async def get_changes(
        target: Target, turn: Annotated[int | None, Query(ge=1, le=MAX_TURN)] = None, files: bool = True
    ) -> Changes:
        """What a Ticket has changed, in all or in one turn. With `files=false`, only its checkpoints."""
        try:
            return await store.read(checkpoints.changes_of, target, turn, files=files)
        except LookupError as error:
            raise HTTPException(404, str(error)) from None

    @router.get("/tickets/{id}/bundle", response_class=Response)
    async def get_bundle(
        id: Annotated[Name, Path()],
        turn: Annotated[int, Query(ge=1, le=MAX_TURN)],
        folder: Annotated[Name, Query()] = ".",
    ) -> Response:
        """The work of a checkout's latest checkpoint, as a git bundle. No secret is masked in it."""
        if not (bundle := await store.read(checkpoints.bundle, id, folder, turn)):
            raise HTTPException(
                404, "That checkpoint has no bundle, or a later one has replaced it; try again."
            )
        return Response(bundle, media_type="application/x-git-bundle")

    return router
