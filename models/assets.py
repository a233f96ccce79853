"""Organizations, their Assets and the SLA configurations that Assets follow."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.columns import Frozen, JsonMap, JsonTuple, flag
from models.database import NEVER_REUSE_IDS, Base
from models.times import utc_now

CRITICALITIES = ("very high", "high", "medium", "low", "very low", "none")
LIFECYCLES = ("construction", "production", "retirement")
# Made by the initial migration.
DEFAULT_SLA_ID = 1


class Organization(Base):
    __tablename__ = "organizations"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    description: Mapped[str | None]
    created: Mapped[datetime] = mapped_column(default=utc_now)


class SlaConfiguration(Base):
    __tablename__ = "sla_configurations"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    # Severity to days; one that is absent has no deadline. Change it with `set_sla_days`.
    days: Mapped[Frozen] = mapped_column(JsonMap)


class Asset(Base):
    """Written only by `models.changes`."""

    __tablename__ = "assets"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(default=1)
    organization_id: Mapped[int] = mapped_column(sa.ForeignKey("organizations.id"), index=True)
    sla_configuration_id: Mapped[int] = mapped_column(
        sa.ForeignKey("sla_configurations.id"), default=DEFAULT_SLA_ID
    )
    name: Mapped[str] = mapped_column(unique=True)
    business_criticality: Mapped[str | None]
    lifecycle: Mapped[str | None]
    internet_accessible: Mapped[bool] = mapped_column(default=False)
    tags: Mapped[tuple[str, ...]] = mapped_column(JsonTuple, default=())
    meta: Mapped[Frozen] = mapped_column(JsonMap, default=Frozen())
    decided: Mapped[Frozen] = mapped_column(JsonMap, default=Frozen())
    created: Mapped[datetime] = mapped_column(default=utc_now)
    description: Mapped[str | None]
    archived: Mapped[bool] = flag()

    organization: Mapped[Organization] = relationship()
    sla_configuration: Mapped[SlaConfiguration] = relationship()
