"""Running model-written commands on a snapshot of the project, with the user's own toolchains and dependencies."""
