"""The retention windows."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.database import Base


class StoredWindow(Base):
    """There are no rows until a server has started, since only a server knows its variables."""

    __tablename__ = "retention_windows"

    # `runs` or `deliveries`.
    name: Mapped[str] = mapped_column(primary_key=True)
    days: Mapped[int]
    # The longer windows that it replaced, by the day on which each stops applying: {"2030-01-08": 180}.
    graces: Mapped[dict[str, int]] = mapped_column(sa.JSON)
