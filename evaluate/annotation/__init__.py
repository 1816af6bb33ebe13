"""The `label` command's page, server and sheet."""
