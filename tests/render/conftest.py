import json
from pathlib import Path

import pytest


@pytest.fixture
def sarif_schema(outside):
    if not (path := outside.get("SARIF_SCHEMA")):
        pytest.skip("set SARIF_SCHEMA to the path of sarif-schema-2.1.0.json")
    return json.loads(Path(path).read_text(encoding="utf-8-sig"))
