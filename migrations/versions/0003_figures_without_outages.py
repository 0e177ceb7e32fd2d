"""A fleet's daily figures now leave out what was logged in outages, so the days around each count as changed."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("UPDATE fleets SET revision = revision + 1 WHERE pk IN (SELECT fleet_pk FROM outages)")
    op.execute(
        """
        UPDATE changed_days SET revision = (SELECT revision FROM fleets WHERE pk = changed_days.fleet_pk)
        WHERE EXISTS (
            SELECT 1 FROM outages
            WHERE fleet_pk = changed_days.fleet_pk AND day BETWEEN start / 86400 - 1 AND "end" / 86400 + 1
        )
        """
    )
