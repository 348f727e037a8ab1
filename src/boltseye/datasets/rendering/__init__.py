"""Pictures of parts with exact labels, drawn from the catalogue."""
