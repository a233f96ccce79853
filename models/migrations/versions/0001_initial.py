"""The initial schema."""

# ruff: noqa: E501

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "asset_tags",
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("item_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("value", "item_id", name=op.f("pk_asset_tags")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "audit_entries",
        sa.Column("id", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("username", sa.Text(), nullable=True),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_audit_entries_topic"), "audit_entries", ["topic"])
    op.create_table(
        "connections",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("encrypted_secrets", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("not_before", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
        sa.UniqueConstraint("name", name=op.f("uq_connections_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "epss_entries",
        sa.Column("cve", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("percentile", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("cve", name=op.f("pk_epss_entries")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "feeds",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("daily", sa.Boolean(), nullable=False),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("allow_private", sa.Boolean(), nullable=False),
        sa.Column("entries", Id, nullable=False),
        sa.Column("loaded", sa.DateTime(timezone=True), nullable=True),
        sa.Column("tried", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_feeds")),
    )
    op.create_table(
        "finding_details",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("match_key", sa.Text(), nullable=True),
        sa.Column("match_anchor", sa.Text(), nullable=True),
        sa.Column("report_digest", sa.Text(), nullable=True),
        sa.Column("cvssv3", sa.Text(), nullable=True),
        sa.Column("locations", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("mitigation", sa.Text(), nullable=True),
        sa.Column("impact", sa.Text(), nullable=True),
        sa.Column("references", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_finding_details")),
    )
    op.create_table(
        "finding_tags",
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("item_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("value", "item_id", name=op.f("pk_finding_tags")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "finding_vulnerability_ids",
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("item_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("value", "item_id", name=op.f("pk_finding_vulnerability_ids")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "kev_entries",
        sa.Column("cve", sa.Text(), nullable=False),
        sa.Column("due_date", sa.Date(), nullable=False),
        sa.PrimaryKeyConstraint("cve", name=op.f("pk_kev_entries")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "organizations",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_organizations")),
        sa.UniqueConstraint("name", name=op.f("uq_organizations_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "provenance",
        sa.Column("id", Id, nullable=False),
        sa.Column("cause_id", Id, nullable=False),
        sa.Column("item_id", Id, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("changes", sa.JSON(), nullable=False),
        sa.Column("detail", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("restore", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("delivery_id", Id, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_provenance")),
    )
    op.create_index(op.f("ix_provenance_cause_id_item_id"), "provenance", ["cause_id", "item_id"])
    op.create_index(op.f("ix_provenance_item_id_cause_id"), "provenance", ["item_id", "cause_id"])
    op.create_table(
        "pruned_causes",
        sa.Column("cause_id", Id, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("cause_id", name=op.f("pk_pruned_causes")),
    )
    op.create_table(
        "prunings",
        sa.Column("id", Id, nullable=False),
        sa.Column("started", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished", sa.DateTime(timezone=True), nullable=False),
        sa.Column("runs", Id, nullable=False),
        sa.Column("deliveries", Id, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_prunings")),
    )
    op.create_index(op.f("ix_prunings_started"), "prunings", ["started"])
    op.create_table(
        "remembered_answers",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_remembered_answers")),
    )
    op.create_index(op.f("ix_remembered_answers_asked_by"), "remembered_answers", ["asked_by"])
    op.create_table(
        "sla_configurations",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("days", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sla_configurations")),
        sa.UniqueConstraint("name", name=op.f("uq_sla_configurations_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", Id, nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("oidc_subject", sa.Text(), nullable=True),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("is_superuser", sa.Boolean(), nullable=False),
        sa.Column("rule_view", sa.Boolean(), nullable=False),
        sa.Column("rule_edit", sa.Boolean(), nullable=False),
        sa.Column("session_epoch", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("oidc_subject", name=op.f("uq_users_oidc_subject")),
        sa.UniqueConstraint("username", name=op.f("uq_users_username")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "assets",
        sa.Column("id", Id, nullable=False),
        sa.Column("version", Id, nullable=False),
        sa.Column("organization_id", Id, nullable=False),
        sa.Column("sla_configuration_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("business_criticality", sa.Text(), nullable=True),
        sa.Column("lifecycle", sa.Text(), nullable=True),
        sa.Column("internet_accessible", sa.Boolean(), nullable=False),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("meta", sa.Text(), nullable=False),
        sa.Column("decided", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["organization_id"], ["organizations.id"], name=op.f("fk_assets_organization_id")
        ),
        sa.ForeignKeyConstraint(
            ["sla_configuration_id"], ["sla_configurations.id"], name=op.f("fk_assets_sla_configuration_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_assets")),
        sa.UniqueConstraint("name", name=op.f("uq_assets_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_assets_organization_id"), "assets", ["organization_id"])
    op.create_table(
        "receivers",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("owner_id", Id, nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("encrypted_secrets", sa.Text(), nullable=False),
        sa.Column("checks_signature", sa.Boolean(), nullable=False),
        sa.Column("refused", sa.DateTime(timezone=True), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.Column("sample", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_receivers_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_receivers")),
        sa.UniqueConstraint("name", name=op.f("uq_receivers_name")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_receivers_token_hash")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rules",
        sa.Column("id", Id, nullable=False),
        sa.Column("version", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated", sa.DateTime(timezone=True), nullable=False),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("trigger_type", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("events", sa.Text(), nullable=False),
        sa.Column("scope", sa.JSON(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("owner_id", Id, nullable=True),
        sa.Column("schedule", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("change_guard", Id, nullable=True),
        sa.Column("alert_connection", sa.Text(), nullable=True),
        sa.Column("graph", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_rules_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rules")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_rules_next_run_at"), "rules", ["next_run_at"])
    op.create_table(
        "tokens",
        sa.Column("id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("key_start", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tokens_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("key_hash", name=op.f("uq_tokens_key_hash")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tokens_user_id"), "tokens", ["user_id"])
    op.create_table(
        "cycles",
        sa.Column("id", Id, nullable=False),
        sa.Column("rule_id", Id, nullable=False),
        sa.Column("asset_id", Id, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("opened", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True), nullable=False),
        sa.Column("imports", sa.JSON(), nullable=False),
        sa.Column("failed", sa.JSON(), nullable=False),
        sa.Column("user_id", Id, nullable=True),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name=op.f("fk_cycles_asset_id")),
        sa.ForeignKeyConstraint(
            ["rule_id"], ["rules.id"], name=op.f("fk_cycles_rule_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_cycles_user_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cycles")),
        sa.UniqueConstraint("rule_id", "asset_id", "key", name=op.f("uq_cycles_rule_id_asset_id_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_cycles_due"), "cycles", ["due"])
    op.create_table(
        "engagements",
        sa.Column("id", Id, nullable=False),
        sa.Column("asset_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("engagement_type", sa.Text(), nullable=True),
        sa.Column("target_start", sa.Date(), nullable=True),
        sa.Column("target_end", sa.Date(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("build_id", sa.Text(), nullable=True),
        sa.Column("commit_hash", sa.Text(), nullable=True),
        sa.Column("branch_tag", sa.Text(), nullable=True),
        sa.Column("source_code_management_uri", sa.Text(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name=op.f("fk_engagements_asset_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_engagements")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_engagements_asset_id"), "engagements", ["asset_id"])
    op.create_table(
        "grants",
        sa.Column("id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("asset_id", Id, nullable=True),
        sa.Column("organization_id", Id, nullable=True),
        sa.Column("role", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "(asset_id IS NULL) <> (organization_id IS NULL)", name=op.f("ck_grants_one_target")
        ),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name=op.f("fk_grants_asset_id")),
        sa.ForeignKeyConstraint(
            ["organization_id"], ["organizations.id"], name=op.f("fk_grants_organization_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_grants_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_grants")),
        sa.UniqueConstraint("user_id", "asset_id", name=op.f("uq_grants_user_id_asset_id")),
        sa.UniqueConstraint("user_id", "organization_id", name=op.f("uq_grants_user_id_organization_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "receipts",
        sa.Column("id", Id, nullable=False),
        sa.Column("receiver_id", Id, nullable=False),
        sa.Column("received", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sender_id", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("repeats", Id, nullable=False),
        sa.Column("size", Id, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["receiver_id"], ["receivers.id"], name=op.f("fk_receipts_receiver_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_receipts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_receipts_receiver_id_digest"), "receipts", ["receiver_id", "digest"])
    op.create_index(op.f("ix_receipts_receiver_id_id"), "receipts", ["receiver_id", "id"])
    op.create_table(
        "rule_versions",
        sa.Column("id", Id, nullable=False),
        sa.Column("rule_id", Id, nullable=True),
        sa.Column("number", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("saved_by", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("owner_id", Id, nullable=True),
        sa.Column("schedule", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("change_guard", Id, nullable=True),
        sa.Column("alert_connection", sa.Text(), nullable=True),
        sa.Column("graph", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_rule_versions_owner_id")),
        sa.ForeignKeyConstraint(
            ["rule_id"], ["rules.id"], name=op.f("fk_rule_versions_rule_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rule_versions")),
        sa.UniqueConstraint("rule_id", "number", name=op.f("uq_rule_versions_rule_id_number")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "told",
        sa.Column("rule_id", Id, nullable=False),
        sa.Column("node_id", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("delivery_id", Id, nullable=False),
        sa.Column("counts", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["rule_id"], ["rules.id"], name=op.f("fk_told_rule_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("rule_id", "node_id", "mode", "subject", name=op.f("pk_told")),
    )
    op.create_index(op.f("ix_told_delivery_id"), "told", ["delivery_id"])
    op.create_table(
        "runs",
        sa.Column("id", Id, nullable=False),
        sa.Column("rule_id", Id, nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("trigger", sa.Text(), nullable=False),
        sa.Column("triggered_by_id", Id, nullable=True),
        sa.Column("version_id", Id, nullable=False),
        sa.Column("owner_id", Id, nullable=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("rule_name", sa.Text(), nullable=False),
        sa.Column("queued", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished", sa.DateTime(timezone=True), nullable=True),
        sa.Column("items_changed", Id, nullable=False),
        sa.Column("items_left_alone", Id, nullable=False),
        sa.Column("depth", Id, nullable=False),
        sa.Column("source_run_id", Id, nullable=True),
        sa.Column("retry_of_id", Id, nullable=True),
        sa.Column("undoes_run_id", Id, nullable=True),
        sa.Column("import_id", Id, nullable=True),
        sa.Column("chain", sa.Text(), nullable=False),
        sa.Column("cuts", sa.JSON(), nullable=False),
        sa.Column("by_hand", sa.Boolean(), nullable=False),
        sa.Column("ignore_guard", sa.Boolean(), nullable=False),
        sa.Column("would_change", Id, nullable=True),
        sa.Column("truncated", sa.Boolean(), nullable=False),
        sa.Column("notice", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("private_error", sa.Text(), nullable=True),
        sa.Column("error_item_id", Id, nullable=True),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("requeued", sa.Boolean(), nullable=False),
        sa.Column("hold_reason", sa.Text(), nullable=True),
        sa.Column("held_by", sa.Text(), nullable=True),
        sa.Column("held_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("scope", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("input", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_runs_owner_id")),
        sa.ForeignKeyConstraint(
            ["retry_of_id"], ["runs.id"], name=op.f("fk_runs_retry_of_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["rule_id"], ["rules.id"], name=op.f("fk_runs_rule_id"), ondelete="SET NULL"),
        sa.ForeignKeyConstraint(
            ["source_run_id"], ["runs.id"], name=op.f("fk_runs_source_run_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["triggered_by_id"], ["users.id"], name=op.f("fk_runs_triggered_by_id")),
        sa.ForeignKeyConstraint(
            ["undoes_run_id"], ["runs.id"], name=op.f("fk_runs_undoes_run_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["version_id"], ["rule_versions.id"], name=op.f("fk_runs_version_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "held_runs",
        "runs",
        ["id"],
        sqlite_where=sa.text("hold_reason IS NOT NULL"),
        postgresql_where=sa.text("hold_reason IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_runs_finished_status_items_changed"), "runs", ["finished", "status", "items_changed"]
    )
    op.create_index(op.f("ix_runs_import_id"), "runs", ["import_id"])
    op.create_index(op.f("ix_runs_items_changed_id"), "runs", ["items_changed", "id"])
    op.create_index(op.f("ix_runs_items_left_alone_id"), "runs", ["items_left_alone", "id"])
    op.create_index(op.f("ix_runs_retry_of_id"), "runs", ["retry_of_id"])
    op.create_index(op.f("ix_runs_rule_id_id"), "runs", ["rule_id", "id"])
    op.create_index(op.f("ix_runs_rule_name_id"), "runs", ["rule_name", "id"])
    op.create_index(op.f("ix_runs_source_run_id"), "runs", ["source_run_id"])
    op.create_index(op.f("ix_runs_status_id"), "runs", ["status", "id"])
    op.create_index(op.f("ix_runs_status_rule_id_id"), "runs", ["status", "rule_id", "id"])
    op.create_index(op.f("ix_runs_trigger_id"), "runs", ["trigger", "id"])
    op.create_index(op.f("ix_runs_undoes_run_id"), "runs", ["undoes_run_id"])
    op.create_index(op.f("ix_runs_version_id"), "runs", ["version_id"])
    op.create_index(
        "one_running_run_per_rule",
        "runs",
        ["rule_id"],
        unique=True,
        sqlite_where=sa.text("status = 'running'"),
        postgresql_where=sa.text("status = 'running'"),
    )
    op.create_table(
        "tests",
        sa.Column("id", Id, nullable=False),
        sa.Column("engagement_id", Id, nullable=False),
        sa.Column("scan_type", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("build_id", sa.Text(), nullable=True),
        sa.Column("commit_hash", sa.Text(), nullable=True),
        sa.Column("branch_tag", sa.Text(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["engagement_id"], ["engagements.id"], name=op.f("fk_tests_engagement_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tests")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tests_engagement_id"), "tests", ["engagement_id"])
    op.create_index(op.f("ix_tests_scan_type"), "tests", ["scan_type"])
    op.create_table(
        "alerts",
        sa.Column("id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("is_read", sa.Boolean(), nullable=False),
        sa.Column("rule_name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("item_ids", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("total", Id, nullable=False),
        sa.Column("delivery_id", Id, nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_alerts_run_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_alerts_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_alerts_run_id"), "alerts", ["run_id"])
    op.create_index(op.f("ix_alerts_user_id_id"), "alerts", ["user_id", "id"])
    op.create_index(op.f("ix_alerts_user_id_is_read"), "alerts", ["user_id", "is_read"])
    op.create_table(
        "causes",
        sa.Column("id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("is_send", sa.Boolean(), nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rule_id", Id, nullable=True),
        sa.Column("rule_name", sa.Text(), nullable=True),
        sa.Column("run_id", Id, nullable=True),
        sa.Column("node_id", sa.Text(), nullable=True),
        sa.Column("node_name", sa.Text(), nullable=True),
        sa.Column("username", sa.Text(), nullable=True),
        sa.Column("import_id", Id, nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["rule_id"], ["rules.id"], name=op.f("fk_causes_rule_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_causes_run_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_causes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_causes_import_id"), "causes", ["import_id"])
    op.create_index(op.f("ix_causes_rule_id"), "causes", ["rule_id"])
    op.create_index(op.f("ix_causes_run_id"), "causes", ["run_id"])
    op.create_table(
        "findings",
        sa.Column("id", Id, nullable=False),
        sa.Column("version", Id, nullable=False),
        sa.Column("asset_id", Id, nullable=False),
        sa.Column("test_id", Id, nullable=False),
        sa.Column("severity", sa.SmallInteger(), nullable=False),
        sa.Column("scanner_severity", sa.SmallInteger(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("verified", sa.Boolean(), nullable=False),
        sa.Column("false_p", sa.Boolean(), nullable=False),
        sa.Column("out_of_scope", sa.Boolean(), nullable=False),
        sa.Column("duplicate", sa.Boolean(), nullable=False),
        sa.Column("is_mitigated", sa.Boolean(), nullable=False),
        sa.Column("risk_accepted", sa.Boolean(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("sla_expiration_date", sa.Date(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("decided", sa.Text(), nullable=False),
        sa.Column("assignee", sa.Text(), nullable=True),
        sa.Column("known_exploited", sa.Boolean(), nullable=False),
        sa.Column("kev_due_date", sa.Date(), nullable=True),
        sa.Column("epss_score", sa.Double(), nullable=True),
        sa.Column("epss_percentile", sa.Double(), nullable=True),
        sa.Column("cvssv3_score", sa.Double(), nullable=True),
        sa.Column("cwe", Id, nullable=True),
        sa.Column("vulnerability_ids", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("component_name", sa.Text(), nullable=True),
        sa.Column("component_version", sa.Text(), nullable=True),
        sa.Column("fix_version", sa.Text(), nullable=True),
        sa.Column("file_path", sa.Text(), nullable=True),
        sa.Column("line", Id, nullable=True),
        sa.Column("service", sa.Text(), nullable=True),
        sa.Column("tool", sa.Text(), nullable=True),
        sa.Column("hash_code", sa.Text(), nullable=False),
        sa.Column("unique_id_from_tool", sa.Text(), nullable=True),
        sa.Column("vuln_id_from_tool", sa.Text(), nullable=True),
        sa.Column("duplicate_of_id", Id, nullable=True),
        sa.Column("last_seen", sa.DateTime(timezone=True), nullable=True),
        sa.Column("mitigated", sa.DateTime(timezone=True), nullable=True),
        sa.Column("reopened", sa.DateTime(timezone=True), nullable=True),
        sa.Column("risk_accepted_reason", sa.Text(), nullable=True),
        sa.Column("risk_accepted_until", sa.Date(), nullable=True),
        sa.Column("risk_accepted_by_rules", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "NOT (active AND (false_p OR out_of_scope OR is_mitigated OR risk_accepted OR duplicate)) AND NOT (false_p AND (verified OR out_of_scope OR is_mitigated OR risk_accepted)) AND NOT (out_of_scope AND (is_mitigated OR risk_accepted)) AND NOT (is_mitigated AND risk_accepted)",
            name=op.f("ck_findings_consistent_status"),
        ),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name=op.f("fk_findings_asset_id")),
        sa.ForeignKeyConstraint(["assignee"], ["users.username"], name=op.f("fk_findings_assignee")),
        sa.ForeignKeyConstraint(["test_id"], ["tests.id"], name=op.f("fk_findings_test_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_findings")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_findings_asset_id"), "findings", ["asset_id"])
    op.create_index(
        "ix_findings_assignee",
        "findings",
        ["assignee"],
        sqlite_where=sa.text("assignee IS NOT NULL"),
        postgresql_where=sa.text("assignee IS NOT NULL"),
    )
    op.create_index(
        "ix_findings_component_name", "findings", [sa.literal_column("lower(substr(component_name, 1, 200))")]
    )
    op.create_index(
        "ix_findings_cwe",
        "findings",
        ["cwe"],
        sqlite_where=sa.text("cwe IS NOT NULL"),
        postgresql_where=sa.text("cwe IS NOT NULL"),
    )
    op.create_index(op.f("ix_findings_date_id"), "findings", ["date", "id"])
    op.create_index(
        "ix_findings_duplicate_of_id",
        "findings",
        ["duplicate_of_id"],
        sqlite_where=sa.text("duplicate_of_id IS NOT NULL"),
        postgresql_where=sa.text("duplicate_of_id IS NOT NULL"),
    )
    op.create_index(
        "ix_findings_false_p",
        "findings",
        ["id"],
        sqlite_where=sa.text("false_p = 1"),
        postgresql_where=sa.text("false_p"),
    )
    op.create_index(
        "ix_findings_known_exploited",
        "findings",
        ["id"],
        sqlite_where=sa.text("known_exploited = 1"),
        postgresql_where=sa.text("known_exploited"),
    )
    op.create_index(
        "ix_findings_out_of_scope",
        "findings",
        ["id"],
        sqlite_where=sa.text("out_of_scope = 1"),
        postgresql_where=sa.text("out_of_scope"),
    )
    op.create_index(
        "ix_findings_risk_accepted",
        "findings",
        ["id"],
        sqlite_where=sa.text("risk_accepted = 1"),
        postgresql_where=sa.text("risk_accepted"),
    )
    op.create_index(
        "ix_findings_risk_accepted_until",
        "findings",
        ["risk_accepted_until"],
        sqlite_where=sa.text("risk_accepted_until IS NOT NULL"),
        postgresql_where=sa.text("risk_accepted_until IS NOT NULL"),
    )
    op.create_index("ix_findings_service", "findings", [sa.literal_column("lower(substr(service, 1, 200))")])
    op.create_index(op.f("ix_findings_severity_id"), "findings", ["severity", "id"])
    op.create_index(op.f("ix_findings_sla_expiration_date_id"), "findings", ["sla_expiration_date", "id"])
    op.create_index(op.f("ix_findings_test_id"), "findings", ["test_id"])
    op.create_index(
        "ix_findings_title", "findings", [sa.literal_column("lower(substr(title, 1, 200))"), "id"]
    )
    op.create_table(
        "imports",
        sa.Column("id", Id, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("started", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_id", Id, nullable=True),
        sa.Column("file_name", sa.Text(), nullable=True),
        sa.Column("scan_type", sa.Text(), nullable=True),
        sa.Column("asset_id", Id, nullable=True),
        sa.Column("engagement_id", Id, nullable=True),
        sa.Column("test_id", Id, nullable=True),
        sa.Column("dynamic", sa.Boolean(), nullable=False),
        sa.Column("service", sa.Text(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("build_id", sa.Text(), nullable=True),
        sa.Column("commit_hash", sa.Text(), nullable=True),
        sa.Column("branch_tag", sa.Text(), nullable=True),
        sa.Column("created", Id, nullable=False),
        sa.Column("closed", Id, nullable=False),
        sa.Column("reopened", Id, nullable=False),
        sa.Column("updated", Id, nullable=False),
        sa.Column("untouched", Id, nullable=False),
        sa.Column("duplicates", Id, nullable=False),
        sa.Column("id_runs", sa.JSON(), nullable=False),
        sa.Column("statistics", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["asset_id"], ["assets.id"], name=op.f("fk_imports_asset_id")),
        sa.ForeignKeyConstraint(["engagement_id"], ["engagements.id"], name=op.f("fk_imports_engagement_id")),
        sa.ForeignKeyConstraint(["test_id"], ["tests.id"], name=op.f("fk_imports_test_id")),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_imports_user_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_imports_asset_id_scan_type_finished"), "imports", ["asset_id", "scan_type", "finished"]
    )
    op.create_table(
        "receipt_runs",
        sa.Column("run_id", Id, nullable=False),
        sa.Column("receipt_id", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["receipt_id"], ["receipts.id"], name=op.f("fk_receipt_runs_receipt_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_receipt_runs_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_receipt_runs")),
    )
    op.create_index(op.f("ix_receipt_runs_receipt_id"), "receipt_runs", ["receipt_id"])
    op.create_table(
        "run_items",
        sa.Column("run_id", Id, nullable=False),
        sa.Column("item_id", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_run_items_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "item_id", name=op.f("pk_run_items")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "trace_rows",
        sa.Column("run_id", Id, nullable=False),
        sa.Column("order", Id, nullable=False),
        sa.Column("node_id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("items_in", Id, nullable=False),
        sa.Column("items_out", sa.JSON(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("conditions", sa.JSON(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("private_error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_trace_rows_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "order", name=op.f("pk_trace_rows")),
    )
    op.create_table(
        "notes",
        sa.Column("id", Id, nullable=False),
        sa.Column("finding_id", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("rule_id", Id, nullable=True),
        sa.Column("run_id", Id, nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("fk_notes_finding_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_notes_finding_id"), "notes", ["finding_id"])
    op.create_table(
        "tickets",
        sa.Column("id", Id, nullable=False),
        sa.Column("finding_id", Id, nullable=False),
        sa.Column("connection_name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("current_as_of", sa.DateTime(timezone=True), nullable=False),
        sa.Column("unsure_of", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("unsure_since", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("fk_tickets_finding_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tickets")),
        sa.UniqueConstraint(
            "finding_id", "connection_name", name=op.f("uq_tickets_finding_id_connection_name")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tickets_key"), "tickets", ["key"])
    op.create_table(
        "deliveries",
        sa.Column("id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=True),
        sa.Column("rule_id", Id, nullable=True),
        sa.Column("rule_name", sa.Text(), nullable=False),
        sa.Column("owner_id", Id, nullable=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("node_id", sa.Text(), nullable=True),
        sa.Column("node_name", sa.Text(), nullable=True),
        sa.Column("item_count", Id, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("connection_id", Id, nullable=True),
        sa.Column("connection_name", sa.Text(), nullable=True),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("ticket_id", Id, nullable=True),
        sa.Column("is_comment", sa.Boolean(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("send_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", Id, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished", sa.DateTime(timezone=True), nullable=True),
        sa.Column("replayed_by", sa.Text(), nullable=True),
        sa.Column("replayed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("called_off", sa.Text(), nullable=True),
        sa.Column("external_key", sa.Text(), nullable=True),
        sa.Column("external_url", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("private_error", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("response", sa.Text(), nullable=True),
        sa.Column("log", sa.JSON(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("message", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["connection_id"],
            ["connections.id"],
            name=op.f("fk_deliveries_connection_id"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_deliveries_owner_id")),
        sa.ForeignKeyConstraint(["rule_id"], ["rules.id"], name=op.f("fk_deliveries_rule_id")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_deliveries_run_id")),
        sa.ForeignKeyConstraint(["ticket_id"], ["tickets.id"], name=op.f("fk_deliveries_ticket_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deliveries")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_deliveries_connection_id_status_due_id"),
        "deliveries",
        ["connection_id", "status", "due", "id"],
    )
    op.create_index(op.f("ix_deliveries_created"), "deliveries", ["created"])
    op.create_index(op.f("ix_deliveries_rule_id_id"), "deliveries", ["rule_id", "id"])
    op.create_index(op.f("ix_deliveries_run_id_id_created"), "deliveries", ["run_id", "id", "created"])
    op.create_index(op.f("ix_deliveries_status_id"), "deliveries", ["status", "id"])
    op.create_index(op.f("ix_deliveries_ticket_id"), "deliveries", ["ticket_id"])
    op.create_index(
        "one_active_delivery_per_key",
        "deliveries",
        ["key"],
        unique=True,
        sqlite_where=sa.text("status IN ('pending', 'dispatched', 'sent')"),
        postgresql_where=sa.text("status IN ('pending', 'dispatched', 'sent')"),
    )
    op.execute(
        "INSERT INTO sla_configurations (name, days)"
        """ VALUES ('Default', '{"Critical": 7, "High": 30, "Medium": 90, "Low": 120}')"""
    )
