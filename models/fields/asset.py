"""The fields of an Asset, and of what it belongs to."""

from models import lookups
from models.assets import CRITICALITIES, LIFECYCLES, Asset, Organization, SlaConfiguration
from models.fields.declaration import Field, Kind, by_name
from models.fields.types import FieldType

ASSET = Kind(
    name="asset",
    label="Asset",
    root="product",
    model=Asset,
    asset_id=Asset.id,
    fields=by_name(
        [
            Field(Asset.id, "Id", FieldType.INTEGER),
            Field(Asset.name, "Name", editable=True, longest=500),
            Field(Asset.description, "Description", FieldType.LONG_TEXT, editable=True),
            Field(
                Asset.business_criticality,
                "Business criticality",
                FieldType.CHOICE,
                editable=True,
                choices=CRITICALITIES,
            ),
            Field(Asset.lifecycle, "Lifecycle", FieldType.CHOICE, editable=True, choices=LIFECYCLES),
            Field(Asset.internet_accessible, "Internet accessible", FieldType.BOOL, editable=True),
            Field(Asset.tags, "Tags", FieldType.LIST, editable=True, lookup=lookups.asset_tags),
            Field(Asset.meta, "Metadata", FieldType.MAP, editable=True),
            Field(Asset.archived, "Archived", FieldType.BOOL),
            Field(Asset.created, "Created", FieldType.MOMENT),
            Field(
                Asset.organization_id,
                "Organization",
                FieldType.INTEGER,
                editable=True,
                named_by=Organization.name,
            ),
            Field(
                Asset.sla_configuration_id,
                "SLA configuration",
                FieldType.INTEGER,
                editable=True,
                named_by=SlaConfiguration.name,
            ),
            Field(Asset.version, "Version", FieldType.INTEGER, hidden=True),
            Field(Asset.decided, "Decided by", FieldType.MAP, hidden=True),
        ]
    ),
    parents={
        "product_type": by_name(
            [
                Field(Organization.id, "Id", FieldType.INTEGER),
                Field(Organization.name, "Name"),
                Field(Organization.description, "Description", FieldType.LONG_TEXT),
            ]
        ),
        "sla": by_name(
            [
                Field(SlaConfiguration.name, "Name"),
                Field(SlaConfiguration.days, "Days", FieldType.MAP, hidden=True),
            ]
        ),
    },
    joins=(
        (Organization, Organization.id == Asset.organization_id, Asset),
        (SlaConfiguration, SlaConfiguration.id == Asset.sla_configuration_id, Asset),
    ),
)
