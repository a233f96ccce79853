"""The filters of the Assets list."""

from dataclasses import replace

from models.assets import Asset
from models.fields import ASSET
from models.filters.common import by_field, by_id, by_organization, by_search, by_tag, mentions
from models.filters.declaration import declare

declare(
    ASSET,
    by_search(lambda texts: mentions(texts, Asset.name, Asset.description)),
    by_organization(ASSET),
    by_tag(ASSET),
    *(
        by_field(ASSET.fields[name])
        for name in ("name", "business_criticality", "lifecycle", "internet_accessible")
    ),
    replace(by_field(ASSET.fields["archived"]), hides=True),
    by_id(ASSET),
)
