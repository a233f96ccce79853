"""Makes a change set of each run, each import and each other cause, and points what it made at it."""

import sqlalchemy as sa

# A cause's id was taken under its Assets' locks, so the lowest of each group keeps the order of the commits.
# Adding 0 keeps a planner from walking the primary key in search of it.
_OF_CAUSES = (
    """
    UPDATE causes SET change_set_id = coalesce(
        (SELECT min(c.id + 0) FROM causes AS c WHERE c.run_id = causes.run_id),
        (SELECT min(c.id + 0) FROM causes AS c WHERE c.import_id = causes.import_id),
        id
    )
    """,
    """
    INSERT INTO change_sets (id, "by", name, by_id, created, asset_id, details)
    SELECT c.id, c."by", coalesce(c.rule_name, c.label, c.username, ''),
        CASE WHEN c.rule_name IS NULL THEN u.id ELSE c.rule_id END, c.created, i.asset_id, '{}'
    FROM causes AS c
    LEFT JOIN users AS u ON u.username = c.username
    LEFT JOIN imports AS i ON i.id = c.import_id
    WHERE c.id = c.change_set_id
    """,
    """
    UPDATE runs SET change_set_id = c.id FROM causes AS c WHERE c.run_id = runs.id AND c.id = c.change_set_id
    """,
)
# These runs changed no item, so their place in the order says nothing, and they go at the end.
_OF_OTHER_RUNS = (
    """
    UPDATE runs SET change_set_id = id + (SELECT coalesce(max(id), 0) FROM causes)
    WHERE change_set_id IS NULL AND status = 'success' AND (
        "trigger" = 'undo'
        OR EXISTS (SELECT 1 FROM deliveries AS d WHERE d.run_id = runs.id)
        OR EXISTS (SELECT 1 FROM runs AS undo WHERE undo.undoes_run_id = runs.id)
    )
    """,
    """
    INSERT INTO change_sets (id, "by", name, by_id, created, details)
    SELECT change_set_id, CASE WHEN "trigger" = 'undo' THEN 'undo' ELSE 'rule' END,
        rule_name, rule_id, finished, '{}'
    FROM runs WHERE change_set_id > (SELECT coalesce(max(id), 0) FROM causes)
    """,
)
_LINKS = (
    "UPDATE notes SET change_set_id = r.change_set_id FROM runs AS r WHERE r.id = notes.run_id",
    """
    UPDATE runs SET undoes_change_set_id = undone.change_set_id
    FROM runs AS undone WHERE undone.id = runs.undoes_run_id
    """,
    # A run could be undone again, by someone who may edit the items that the last undo had to leave out.
    """
    UPDATE change_sets SET undone = r.finished, undone_by = u.username, undo_run_id = r.id,
        is_partly_undone = EXISTS (
            SELECT 1 FROM trace_rows AS t
            WHERE t.run_id = r.id AND CAST(t.summary AS text) LIKE '%"not_permitted"%'
        )
    FROM runs AS r LEFT JOIN users AS u ON u.id = r.triggered_by_id
    WHERE r.undoes_change_set_id = change_sets.id AND r.id IN (
        SELECT max(id) FROM runs WHERE status = 'success' GROUP BY undoes_change_set_id
    )
    """,
)
# One id is left out after the last: `unused_id_after` may hand it out.
_NEXT_ID = {
    "sqlite": "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'change_sets'",
    "postgresql": "SELECT setval(pg_get_serial_sequence('change_sets', 'id'), max(id) + 1) FROM change_sets",
}


def make_change_sets(connection: sa.Connection) -> None:
    for statement in (*_OF_CAUSES, *_OF_OTHER_RUNS, *_LINKS, _NEXT_ID[connection.dialect.name]):
        connection.execute(sa.text(statement))
    _rename_waiting_undos(connection)
    if connection.dialect.name == "postgresql":
        connection.execute(sa.text("ANALYZE causes, change_sets, runs"))


def _rename_waiting_undos(connection: sa.Connection) -> None:
    """An undo that is queued, or may be retried, lists what to undo after it: runs then, change sets now."""
    names = ("id", "trigger", "status", "change_set_id")
    runs = sa.table("runs", *map(sa.column, names), sa.column("input", sa.JSON))
    waiting = sa.select(runs.c.id, runs.c.input).where(runs.c.trigger == "undo", runs.c.status != "success")
    for run_id, given in connection.execute(waiting).all():
        if then := given.get("then"):
            later = sa.select(runs.c.id, runs.c.change_set_id).where(runs.c.id.in_(then))
            ids = {row.id: row.change_set_id for row in connection.execute(later)}
            renamed = given | {"then": [ids[each] for each in then if ids.get(each)]}
            connection.execute(runs.update().where(runs.c.id == run_id).values(input=renamed))


def unused_id_after(connection: sa.Connection, change_set_id: int) -> int:
    """To Undo, an id that no change set has is that of a pruned run. Its causes have left such a gap."""
    query = """
        SELECT id + 1 FROM change_sets AS s
        WHERE id >= :id AND NOT EXISTS (SELECT 1 FROM change_sets WHERE id = s.id + 1) ORDER BY id LIMIT 1
    """
    unused: int = connection.execute(sa.text(query), {"id": change_set_id}).scalar_one()
    return unused
