"""Deleting an Asset, an Engagement or a Test for good."""
