"""Undo takes back a change set, which is all that one run, bulk edit or import changed.

It does not simply put old values back, since scans and decisions may have come later. It takes each item with
the other Findings of its problem, and reads every step that was recorded since (`history`). It winds them
back through those steps (`rewinding`), does again all that is not being undone (`replay`), and stores the
difference (`outcome`, `apply`).
"""
