"""On Postgres, triggers take over the foreign keys of the tables that an upload fills. SQLite is unchanged.

Postgres checks a foreign key with a query for each row, which takes longer than storing the row. These triggers
take the same locks, with one query for each statement.
"""

from alembic import op

revision = "0002"
down_revision = "0001"

# An insert holds its parents until it commits, and waits for one that is being deleted.
_REQUIRE = """
CREATE FUNCTION require_{parent}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    wanted integer[] := ARRAY(SELECT DISTINCT {column} FROM added);
    held integer;
BEGIN
    PERFORM FROM {parent} WHERE {key} = ANY(wanted) FOR KEY SHARE;
    GET DIAGNOSTICS held = ROW_COUNT;
    IF held < cardinality(wanted) THEN
        RAISE foreign_key_violation USING MESSAGE = TG_TABLE_NAME || '.{column} is not in {parent}';
    END IF;
    RETURN NULL;
END $$
"""

# A delete waits for those inserts. Only a fresh snapshot then shows their rows, so an older one is refused.
_CASCADE = """
CREATE FUNCTION cascade_from_{parent}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        TRUNCATE {children};
    ELSIF current_setting('transaction_isolation') = 'read committed' THEN
        {deletes}
    ELSE
        RAISE feature_not_supported USING MESSAGE = 'Delete from {parent} at READ COMMITTED';
    END IF;
    RETURN NULL;
END $$
"""

_REFUSE = """
CREATE FUNCTION refuse_new_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE foreign_key_violation USING MESSAGE = 'The keys of ' || TG_TABLE_NAME || ' cannot change';
END $$
"""


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(_REFUSE)
        _replace_foreign_keys(["profiles", "edits", "repeats"], "user_pk", parent="users", key="pk")
        _replace_foreign_keys(["edits", "repeats"], "upload_id", parent="uploads", key="id")


def _replace_foreign_keys(children: list[str], column: str, parent: str, key: str) -> None:
    deletes = " ".join(f"DELETE FROM {child} WHERE {column} = OLD.{key};" for child in children)
    op.execute(_REQUIRE.format(parent=parent, key=key, column=column))
    op.execute(_CASCADE.format(parent=parent, children=", ".join(children), deletes=deletes))
    cascade = f"EXECUTE FUNCTION cascade_from_{parent}()"
    op.execute(f"CREATE TRIGGER cascade_delete AFTER DELETE ON {parent} FOR EACH ROW {cascade}")
    op.execute(f"CREATE TRIGGER cascade_truncate AFTER TRUNCATE ON {parent} {cascade}")
    _fix(parent, key)
    for child in children:
        op.drop_constraint(op.f(f"fk_{child}_{column}"), child)
        op.execute(
            f"CREATE TRIGGER require_{parent} AFTER INSERT ON {child} REFERENCING NEW TABLE AS added "
            f"EXECUTE FUNCTION require_{parent}()"
        )
        _fix(child, column)


def _fix(table: str, column: str) -> None:
    op.execute(
        f"CREATE TRIGGER fix_{column} AFTER UPDATE OF {column} ON {table} FOR EACH ROW "
        f"WHEN (OLD.{column} <> NEW.{column}) EXECUTE FUNCTION refuse_new_key()"
    )
