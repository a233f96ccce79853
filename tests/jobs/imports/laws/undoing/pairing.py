"""Finds the problems whose results a scan paired or linked in one way in fact, and in another in the replay.

Reports are not kept, so Undo cannot match a later one anew. Those problems cannot be compared.
"""


def matched_differently(series, real, replayed, left_out):
    """Each of the two is the views before and after the scan. Yields sets of labels that belong together."""
    known = real[0].named.keys() & replayed[0].named.keys()
    known |= {name for name in (*real[0].named, *replayed[0].named) if name.labels & left_out}
    for name in real[1].named.keys() | replayed[1].named.keys():
        if name.series == series:
            ours, is_news = _met(name, *real)
            theirs, is_news_there = _met(name, *replayed)
            if (
                ours is None
                or theirs is None
                or ((is_news or is_news_there) and (ours ^ theirs) & known)
                or {_was_taken_over(name, *real), _was_taken_over(name, *replayed)} == {True, False}
            ):
                yield name.labels.union(*(each.labels for each in (*(ours or ()), *(theirs or ()))))


def _met(name, before, after):
    """The former names of its problem's Findings, and whether the scan did more than recognise one."""
    if name not in after.named:
        return None, True
    earlier = [before.rows[each.id] for each in after.problem_of(after.named[name]) if each.id in before.rows]
    names = {before.names[each.id] for each in earlier}
    return names, name not in names or len({each.original_id for each in earlier}) > 1


def _was_taken_over(name, before, after):
    """By a new Test of its series. It takes a closed Finding only if someone has decided on that."""
    return before.named[name].test_id != after.named[name].test_id if name in before.named else None
