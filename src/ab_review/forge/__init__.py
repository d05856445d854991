"""Talking to GitHub, GitLab and Gitea. A forge is a folder with a reader and a poster, listed in `connect.py`."""
