from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.db.migrate import migrate
from app.db.tables import Base

KEPT_BY_TRIGGERS = [
    *("fk_profiles_user_pk", "fk_edits_user_pk", "fk_repeats_user_pk"),
    *("fk_edits_upload_id", "fk_repeats_upload_id"),
]


def test_the_migrations_make_the_schema_that_the_tables_describe(api):
    migrate(api.runtime.database)  # a second time changes nothing
    with api.runtime.database.reader.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), Base.metadata)
    expected = set() if api.runtime.database.embedded else {("add_fk", name) for name in KEPT_BY_TRIGGERS}
    assert {(change, subject.name) for change, subject in differences} == expected
