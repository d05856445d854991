"""Models behind an HTTP API.

litellm changes the process that imports it: its environment, its warnings, its collector. So it is imported only in a
process of its own. `client` runs in the caller's process, and everything else here runs in that other one.
"""
