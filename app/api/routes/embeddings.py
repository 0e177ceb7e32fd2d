from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from app.api import replies
from app.api.guard import Caller, guarded_router, policy
from app.services import embeddings, registry, users
from app.services.fields import Name, Request, Serial
from app.services.selection import Selection

router = guarded_router("Users")


class Version(Request):
    model: Serial | None = Field(None, description="A version. By default the active one.")


class SimilarOptions(Version):
    limit: int = Field(10, ge=1, le=1000)


class EmbeddingReply(replies.UserFacts):
    concentrations: list[float] = Field(description="Of a Dirichlet over topics. More days make them larger.")
    mean: list[float]


class SimilarUser(BaseModel):
    user_id: str
    distance: float = Field(description="Hellinger's, between mean topic weights: from 0 to 1.")


class SimilarUsers(replies.UserFacts):
    users: list[SimilarUser]


@router.get("/users/{user_id}/embedding", openapi_extra=policy("read", "model"))
def get_embedding(caller: Caller, user_id: Name, options: Annotated[Version, Query()]) -> EmbeddingReply:
    with caller.reading() as tx:
        selection = Selection.load(tx, [users.find(tx, user_id)])
        loaded = registry.choose(tx, selection.fleet, options.model)
        found, sources = embeddings.concentrations(tx, selection, loaded)
    facts = replies.user_facts(selection, loaded, sources)
    return EmbeddingReply(**facts, concentrations=found.tolist(), mean=(found / found.sum()).tolist())


@router.get("/users/{user_id}/similar", openapi_extra=policy("read", "model"))
def get_similar(caller: Caller, user_id: Name, options: Annotated[SimilarOptions, Query()]) -> SimilarUsers:
    """The users of this fleet whose kinds of day are most like this user's, nearest first."""
    with caller.reading() as tx:
        selection = Selection.load(tx, [users.find(tx, user_id)])
        loaded = registry.choose(tx, selection.fleet, options.model)
        own, sources = embeddings.concentrations(tx, selection, loaded)
        nearest = embeddings.nearest(tx, selection, own, loaded, options.limit)
    similar = [SimilarUser(user_id=name, distance=distance) for name, distance in nearest]
    return SimilarUsers(**replies.user_facts(selection, loaded, sources), users=similar)
