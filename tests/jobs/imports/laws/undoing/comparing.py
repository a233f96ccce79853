"""Compares two views of an Asset, but for the problems whose labels are left out."""


def with_their_problems(labels, *views):
    """Adds the labels that share a problem with one of these, in either view."""
    problems = [
        {label for each in view.problem_of(row) for label in each.labels}
        for view in views
        for row in view.rows.values()
    ]
    labels = set(labels)
    while more := {label for problem in problems if problem & labels for label in problem - labels}:
        labels |= more
    return labels


def differences(real, replayed, left_out):
    for name in sorted(real.named.keys() | replayed.named.keys(), key=repr):
        ours, theirs = real.values_of(name), replayed.values_of(name)
        for field in sorted(ours.keys() | theirs.keys()) if ours and theirs else ["exists"]:
            if ours.get(field) != theirs.get(field) and name.labels.isdisjoint(left_out):
                yield f"{name}: {field} is {ours.get(field)}, and in the replay {theirs.get(field)}"
