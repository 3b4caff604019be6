"""Routes and fixtures that the claims of both papers share."""
