"""A prediction measured against a reference annotation."""
