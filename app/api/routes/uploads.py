from typing import Annotated

from fastapi import BackgroundTasks, Query
from sqlalchemy import select

from app.api.guard import BodyFile, Caller, guarded_router, policy
from app.api.paging import FleetPaging, Page, page_of
from app.db.tables import Fleet, Upload
from app.ingest.assembly import Coarser, Contents
from app.ingest.reader import read_file
from app.memory import give_back_freed
from app.services import fleets, revert, uploads
from app.services.fields import Serial
from app.services.uploads import PastUpload, Report, UploadOptions

router = guarded_router("Readings")


@router.post("/readings", openapi_extra=policy("write", "file"))
def upload_readings(
    caller: Caller, file: BodyFile, options: Annotated[UploadOptions, Query()], after_reply: BackgroundTasks
) -> Report:
    """Store a meter file, sent as the raw body. Its format and layout are recognised from its content.

    Unknown users are registered. A refusal names the row and the option that would settle it, and stores nothing.
    """
    with caller.reading() as tx:
        timezone, resolution = uploads.zone_and_resolution(tx, options)
    after_reply.add_task(caller.runtime.database.checkpoint)
    after_reply.add_task(give_back_freed)

    def store(contents: Contents) -> Report:
        with caller.writing() as tx:
            tx.runtime.database.postpone_checkpoint(tx.session.connection())
            return uploads.store(tx, contents, options)

    with read_file(file, options, timezone, resolution, file.parent, uploads.CHECKED_WHILE_STORING) as contents:
        try:
            return store(contents)
        except Coarser:
            contents.assemble()
            return store(contents)


@router.get("/uploads")
def list_uploads(caller: Caller, paging: Annotated[FleetPaging, Query()]) -> Page[PastUpload]:
    """The newest first."""
    with caller.reading() as tx:
        query = select(Upload).join(Fleet).where(fleets.among(tx, paging.fleet))
        return page_of(tx, query, Upload.id, paging, lambda rows: list(map(uploads.recalled, rows)))


@router.get("/uploads/{id}")
def read_upload(caller: Caller, id: Serial) -> PastUpload:
    """An upload's report, without the parts that quote the file."""
    with caller.reading() as tx:
        return uploads.recalled(uploads.find(tx, id))


@router.post("/uploads/{id}/revert")
def revert_upload(caller: Caller, id: Serial) -> PastUpload:
    """Bring back what the upload replaced, and remove what it added. Readings changed since then stay."""
    with caller.writing() as tx:
        revert.revert(tx, upload := uploads.find(tx, id))
        return uploads.recalled(upload)
