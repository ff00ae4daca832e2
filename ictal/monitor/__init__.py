"""The pages: live, ward and review."""
