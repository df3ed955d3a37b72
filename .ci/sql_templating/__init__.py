"""The template filters, for sqlfluff."""

from daf_pipeline.sql import identifier, literal

SQLFLUFF_JINJA_FILTERS = {"literal": literal, "identifier": identifier}
