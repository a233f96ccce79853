"""The log of who changed rules, access and connections, and who deleted history."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from models.database import NEVER_REUSE_IDS, Base, write
from models.times import utc_now
from models.users import User

RETENTION = "retention"


class AuditEntry(Base):
    __tablename__ = "audit_entries"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    created: Mapped[datetime] = mapped_column(default=utc_now)
    # Empty for the command line, and for what a server does by itself.
    username: Mapped[str | None]
    topic: Mapped[str] = mapped_column(index=True)
    text: Mapped[str]


def audit(user: User | None, topic: str, text: str) -> None:
    """Logs a sentence under a topic such as `rule`, `access`, `connection`, `run` or `delivery`."""
    with write() as session:
        session.add(AuditEntry(username=user and user.username, topic=topic, text=text))
